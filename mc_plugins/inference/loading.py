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
from mc_plugins.data.fingerprints import TRAINING, VALIDATION, already_seen
from mc_plugins.data.readers.labelled import checksum, read_dataset
from mc_plugins.data.holdout import Holdout
from mc_plugins.data.features.subwords import SubwordFeaturizer
from mc_plugins.sources.text_files import is_file
from mc_plugins.errors import ArchiveError, ConfigError, DataError, McError, near_miss
from mc_plugins.sources.files import current_files, file_checksum
from mc_plugins.archive.container import ARCHIVE_NAME, CONFIG, ONNX_NETWORK, Archive, is_export
from mc_plugins.inference.predictor import DEFAULT_BATCH_SIZE, Network, Predictor
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.sources.locations import BUILTIN_MODEL
from mc_plugins.types import DeviceName, Example, Json, device_name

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
    named_reader: Any
    on_cpu: bool

    def reader_spec(self, path: str) -> Any:
        """The reader that the overrides name, or the automatic one. An encoding alone names none.

        The reader of the model's training data steps in for that data, and for a file that the automatic one cannot
        start on.
        """
        named = self.named_reader or {}
        if not isinstance(named, dict) or named.keys() - {"encoding"}:
            return named
        own, auto = (apply_overrides({"it": spec}, {"it": named})["it"] for spec in (self._own_reader, _AUTO))
        if own == auto or path in (self.config.get("train_data_path"), self.config.get("validation_data_path")):
            return own
        return own if is_file(path) and not _can_start(auto, path) and _can_start(own, path) else auto

    @property
    def _own_reader(self) -> Any:
        return self.config.get("dataset_reader", _AUTO)

    def examples(self, data: str, holdout: bool = False) -> list[Example]:
        """Labelled examples. With `holdout`, only those that the model's config held out for validation."""
        examples = read_dataset(data, reader_of(self.reader_spec(data))).examples
        return self._split(examples)[1] if holdout else examples

    def _split(self, examples: list[Example]) -> tuple[list[Example], list[Example]]:
        if not self.config.get("holdout"):
            raise ConfigError("this model's config held nothing out, so --holdout has no part to pick")
        if self.config.get("test_holdout"):
            examples = build(Holdout, self.config["test_holdout"], "test_holdout").split(examples)[0]
        recorded = self.meta.get("data", {}).get("validation", {}).get("sha256")
        return build(Holdout, self.config["holdout"], "holdout").split(examples, recorded)

    def already_seen(self, examples: list[Example]) -> dict[str, int]:
        """How many of the examples served the model in training, in validation or in calibration.

        An archive of the first release has no fingerprints, and knows only its whole files.
        """
        seen, recorded = already_seen(self.meta.get("seen", ()), examples), self.meta.get("data", {})
        if any(each["use"] == TRAINING for each in self.meta.get("seen", ())):
            return seen
        parts = [examples]
        if self.config.get("holdout") and len(examples) == sum(each["questions"] for each in recorded.values()):
            with contextlib.suppress(DataError):
                parts = list(self._split(examples))
        sizes = {checksum(part): len(part) for part in parts}
        for name, use in (("train", TRAINING), ("validation", VALIDATION)):
            if size := sizes.get(recorded.get(name, {}).get("sha256")):
                seen[use] = size
        return seen

    def to_archive(self, purpose: str) -> Archive:
        from mc_plugins.backends.torch_network import distinct_state, pack_tensors, torch_model

        weights = pack_tensors(distinct_state(torch_model(self.predictor.network, purpose)))
        return Archive(self.config, self.meta, self.predictor.featurizer.files(), weights)


def model_path(model: str | Path) -> Path | None:
    """The archive or exported folder that holds a model, or None for one of the hub."""
    if str(model).startswith(HUB_PREFIX):
        return None
    path = BUILTIN_MODEL if model == BUILTIN else Path(model).expanduser()
    if path.is_file() or is_export(path):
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


def model_checksum(model: str | Path) -> str | None:
    """What tells this archive, or this exported network, from any other."""
    path = model_path(model)
    if path is None:
        return None
    return file_checksum(current_files(path)[ONNX_NETWORK] if path.is_dir() else path)


def load_model(
    model: str | Path,
    overrides: Overrides = None,
    device: DeviceName = None,
    precision: str = "fp32",
    batch_size: int = DEFAULT_BATCH_SIZE,
) -> LoadedModel:
    return next(load_copies(model, overrides, device, precision, batch_size))


def load_copies(
    model: str | Path,
    overrides: Overrides,
    device: DeviceName,
    precision: str,
    batch_size: int,
    threads: int | None = None,
) -> Iterator[LoadedModel]:
    """Any number of copies that share no state. The file is read once, since a run may replace it at any time."""
    layers = [apply_overrides({}, layer) for layer in parse_overrides(overrides)]
    for key in {key for layer in layers for key in layer} - set(_OVERRIDABLE):
        raise ConfigError(
            f"{key}: not a key of a trained model{near_miss(key, _OVERRIDABLE)} Known: {', '.join(_OVERRIDABLE)}."
        )
    path = model_path(model)
    archive = Archive.read(path) if path else None
    # A reader describes the file at hand, which the training data's reader need not fit.
    named_reader = apply_overrides({}, *layers).get("dataset_reader")
    layers = [{key: value for key, value in layer.items() if key != "dataset_reader"} for layer in layers]
    config = apply_overrides(archive.config if archive else _hub_config(str(model)), *layers)
    while True:
        yield _assemble(archive, config, named_reader, device_name(device), precision, batch_size, threads)


def _assemble(
    archive: Archive | None,
    config: Json,
    named_reader: Any,
    device: str | None,
    precision: str,
    batch_size: int,
    threads: int | None,
) -> LoadedModel:
    featurizer = build(Featurizer, config.get("featurizer", {}), "featurizer")  # type: ignore[type-abstract]
    if archive is None:
        featurizer.fit([])
        # With that token in the softmax, a model that says there is no answer gives every span a low score.
        has_no_answer = isinstance(featurizer, SubwordFeaturizer) and featurizer.has_no_answer_token
        config = config | {"decoding": {"no_answer": has_no_answer} | config.get("decoding", {})}
    else:
        _restore_featurizer(featurizer, archive)

    network: Network
    if archive and archive.exported:
        from mc_plugins.backends.onnx_network import OnnxNetwork

        if device not in (None, "auto", "cpu") or precision not in ("fp32", "auto"):
            raise ConfigError("an exported model runs on the CPU, in the precision that it was exported with")
        network, on_cpu = OnnxNetwork(archive.network, threads), True
    else:
        from mc_plugins.backends.torch_network import load_network

        weights = archive.network if archive else None
        network = load_network(config.get("model"), featurizer.inputs(), weights, device, precision, threads)
        on_cpu = network.device.type == "cpu"
    return LoadedModel(
        Predictor(featurizer, network, build(Decoding, config.get("decoding", {}), "decoding"), batch_size),
        config,
        archive.meta if archive else {},
        build(Scoring, config.get("scoring", {}), "scoring"),
        named_reader,
        on_cpu,
    )


def reader_of(spec: Any) -> DatasetReader:
    return build(DatasetReader, spec, "dataset_reader")  # type: ignore[type-abstract]


def _can_start(spec: Any, path: str) -> bool:
    try:
        records = (row.fields for row in reader_of(spec).rows(path) if row.is_record)
        first = list(itertools.islice(records, 3))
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
