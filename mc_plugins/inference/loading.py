"""Opening whatever MODEL names: a run folder, an archive, an exported folder, `builtin` or `hf://NAME`."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mc_plugins.config import build
from mc_plugins.config.jsonnet import Overrides, parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data import DatasetReader, Featurizer
from mc_plugins.data.labelled import checksum, read_dataset
from mc_plugins.data.splits import Holdout
from mc_plugins.data.text_files import is_file
from mc_plugins.errors import ArchiveError, ConfigError, DataError, McError, near_miss
from mc_plugins.inference.archive import ARCHIVE_NAME, CONFIG, META, ONNX_NETWORK, Archive
from mc_plugins.inference.predictor import DEFAULT_BATCH_SIZE, Network, Predictor
from mc_plugins.inference.settings import Decoding, Scoring
from mc_plugins.locations import BUILTIN_MODEL
from mc_plugins.types import Example, Json

BUILTIN, HUB_PREFIX = "builtin", "hf://"
_AUTO = {"type": "auto"}
_OVERRIDABLE = ("dataset_reader", "featurizer", "model", "decoding", "scoring")


@dataclasses.dataclass(frozen=True)
class LoadedModel:
    """A predictor, with the config that it was built from."""

    predictor: Predictor
    config: Json
    meta: Json
    scoring: Scoring
    names_reader: bool
    on_cpu: bool

    def reader_spec(self, path: str) -> Any:
        """The reader that the overrides name, or the automatic one.

        The reader of the model's training data steps in only for a file that the automatic one cannot start on.
        """
        own = self.config.get("dataset_reader", _AUTO)
        if self.names_reader or own == _AUTO:
            return own
        return own if is_file(path) and not _can_start(_AUTO, path) and _can_start(own, path) else _AUTO

    def examples(self, data: str, holdout: bool = False) -> list[Example]:
        """Labelled examples. With `holdout`, only those that the model's config kept out of training."""
        examples = read_dataset(data, reader_of(self.reader_spec(data))).examples
        return self.split(examples)[1] if holdout else examples

    def split(self, examples: list[Example]) -> tuple[list[Example], list[Example]]:
        if not self.config.get("holdout"):
            raise ConfigError("this model's config held nothing out, so --holdout has no part to pick")
        return build(Holdout, self.config["holdout"], "holdout").split(examples)

    def was_trained_on(self, examples: list[Example]) -> bool:
        trained = self.meta.get("data", {}).get("train", {})
        if self.config.get("holdout") and len(examples) > trained.get("questions", len(examples)):
            with contextlib.suppress(DataError):
                examples = self.split(examples)[0]
        return trained.get("sha256") == checksum(examples)

    def to_archive(self, purpose: str) -> Archive:
        from mc_plugins.inference.torch_network import distinct_state, pack_tensors, torch_model

        weights = pack_tensors(distinct_state(torch_model(self.predictor.network, purpose)))
        return Archive(self.config, self.meta, self.predictor.featurizer.files(), weights)


def model_path(model: str | Path) -> Path | None:
    """The archive or exported folder that holds a model, or None for one of the hub."""
    if str(model).startswith(HUB_PREFIX):
        return None
    path = BUILTIN_MODEL if model == BUILTIN else Path(model).expanduser()
    if path.is_file() or ((path / ONNX_NETWORK).exists() and (path / META).exists()):
        return path
    if (path / ARCHIVE_NAME).is_file():
        return path / ARCHIVE_NAME
    if (path / CONFIG).is_file():
        raise ArchiveError(
            f"{model} has no {ARCHIVE_NAME}. A run gets one when its first epoch ends; "
            f"for a transformers folder, write {HUB_PREFIX}{model}"
        )
    raise ArchiveError(
        f"{model}: no such model. Name a run folder, a {ARCHIVE_NAME}, an exported folder, builtin or hf://NAME"
    )


def model_files(model: str | Path) -> list[Path]:
    """The files that no command may overwrite while it reads the model."""
    path = model_path(model)
    if path is None:
        return list(Path(str(model).removeprefix(HUB_PREFIX)).glob("*"))
    return list(path.rglob("*")) if path.is_dir() else [path]


def load_model(
    model: str | Path,
    overrides: Overrides = None,
    device: str | None = None,
    precision: str = "fp32",
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> LoadedModel:
    return next(load_copies(model, overrides, device, precision, batch_size))


def load_copies(
    model: str | Path, overrides: Overrides, device: str | None, precision: str, batch_size: int
) -> Iterator[LoadedModel]:
    """Any number of copies that share no state. The file is read once, since a run may replace it at any time."""
    changes = apply_overrides({}, parse_overrides(overrides))
    for key in changes.keys() - set(_OVERRIDABLE):
        raise ConfigError(
            f"{key}: not a key of a trained model{near_miss(key, _OVERRIDABLE)} Known: {', '.join(_OVERRIDABLE)}."
        )
    path = model_path(model)
    archive = Archive.read(path) if path else None
    config = apply_overrides(archive.config if archive else _hub_config(str(model)), changes)
    if "dataset_reader" in changes:  # It describes the file at hand, which the training data's reader need not fit.
        config["dataset_reader"] = changes["dataset_reader"]
    while True:
        yield _assemble(archive, config, "dataset_reader" in changes, device, precision, batch_size)


def _assemble(
    archive: Archive | None, config: Json, names_reader: bool, device: str | None, precision: str, batch_size: int
) -> LoadedModel:
    featurizer = build(Featurizer, config.get("featurizer", {}), "featurizer")  # type: ignore[type-abstract]
    if archive is None:
        featurizer.fit([])
    else:
        _restore_featurizer(featurizer, archive)

    network: Network
    if archive and archive.exported:
        from mc_plugins.inference.onnx_network import OnnxNetwork

        if device not in (None, "auto", "cpu") or precision not in ("fp32", "auto"):
            raise ConfigError("an exported model runs on the CPU, in the precision that it was exported with")
        network, on_cpu = OnnxNetwork(archive.network), True
    else:
        from mc_plugins.inference.torch_network import load_network

        weights = archive.network if archive else None
        network = load_network(config.get("model"), featurizer.inputs(), weights, device, precision)
        on_cpu = network.device.type == "cpu"
    return LoadedModel(
        Predictor(featurizer, network, build(Decoding, config.get("decoding", {}), "decoding"), batch_size),
        config,
        archive.meta if archive else {},
        build(Scoring, config.get("scoring", {}), "scoring"),
        names_reader,
        on_cpu,
    )


def reader_of(spec: Any) -> DatasetReader:
    return build(DatasetReader, spec, "dataset_reader")  # type: ignore[type-abstract]


def _can_start(spec: Any, path: str) -> bool:
    try:
        first = [row.fields for row in itertools.islice(reader_of(spec).rows(path), 3)]
    except (ConfigError, DataError):
        return False
    return any("question" in fields and fields.keys() & {"context", "contexts"} for fields in first)


def _restore_featurizer(featurizer: Featurizer, archive: Archive) -> None:
    try:
        featurizer.restore(archive.featurizer_files)
    except McError:
        raise
    except Exception as error:  # The tokenizers library raises this very class.
        raise ArchiveError(f"the archive's featurizer files are damaged or missing ({error!r})") from error


def _hub_config(model: str) -> Json:
    return {"featurizer": {"type": "transformer", "model_name": model.removeprefix(HUB_PREFIX)}, "model": "transformer"}
