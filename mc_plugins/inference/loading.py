"""From a MODEL to a predictor."""

import dataclasses
from pathlib import Path

from mc_plugins.archive import Archive, SavedNetwork
from mc_plugins.archive.ensembles import ENSEMBLE, members_of
from mc_plugins.backends.network import Network
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.config import build
from mc_plugins.config.jsonnet import Overrides, parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data import Featurizer
from mc_plugins.errors import ArchiveError, ConfigError, McError, near_miss
from mc_plugins.inference.ensemble import Ensemble
from mc_plugins.inference.model_data import ModelData
from mc_plugins.inference.model_names import HUB_PREFIX, model_path
from mc_plugins.inference.predictor import DEFAULT_BATCH_SIZE, Predictor
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.types import DeviceName, Json, device_name

_OVERRIDABLE = ("dataset_reader", "featurizer", "model", "decoding", "scoring")


@dataclasses.dataclass(frozen=True)
class LoadedModel:
    """A predictor, with the spec that it was built from and what is known of its training."""

    predictor: Predictor
    spec: Json
    meta: Json
    scoring: Scoring
    data: ModelData


class ModelSource:
    """A MODEL with its overrides. Its file is read once, since a run may replace it at any time."""

    def __init__(self, model: str | Path | Archive, overrides: Overrides = None) -> None:
        layers = [apply_overrides({}, layer) for layer in parse_overrides(overrides)]
        if unknown := sorted({key for layer in layers for key in layer} - set(_OVERRIDABLE)):
            key, known = unknown[0], ", ".join(_OVERRIDABLE)
            raise ConfigError(f"{key}: not a key of a trained model{near_miss(key, _OVERRIDABLE)} Known: {known}.")
        self.archive = model if isinstance(model, Archive) else _archive_at(model)
        if (
            self.archive
            and ENSEMBLE in self.archive.spec
            and any(each.keys() & {"featurizer", "model"} for each in layers)
        ):
            raise ConfigError("an ensemble's members have featurizers and models of their own, which -o cannot change")
        # A reader describes the file at hand, which the training data's reader need not fit.
        self._named_reader = apply_overrides({}, *layers).get("dataset_reader")
        layers = [{key: value for key, value in layer.items() if key != "dataset_reader"} for layer in layers]
        self._spec = apply_overrides(self.archive.spec if self.archive else _hub_spec(str(model)), *layers)

    def load(
        self,
        device: DeviceName = None,
        precision: str = "fp32",
        batch_size: int = DEFAULT_BATCH_SIZE,
        threads: int | None = None,
        on_torch: bool = False,
    ) -> LoadedModel:
        """A copy that shares no state with any other. An exported model runs on onnxruntime unless `on_torch`."""
        options = device, precision, batch_size, threads, on_torch
        spec, predictor = self._ensemble(*options) if ENSEMBLE in self._spec else self._single(*options)
        meta = self.archive.meta if self.archive else {}
        scoring = build(Scoring, spec.get("scoring"), "scoring")
        return LoadedModel(predictor, spec, meta, scoring, ModelData(spec, meta.get("seen", []), self._named_reader))

    def _ensemble(
        self, device: DeviceName, precision: str, batch_size: int, threads: int | None, on_torch: bool
    ) -> tuple[Json, Predictor]:
        assert self.archive
        if on_torch:
            raise ArchiveError(
                "an ensemble cannot be trained further; train its members, or teach one model by distill"
            )
        sources = [ModelSource(member) for member in members_of(self.archive)]
        members = tuple(source.load(device, precision, batch_size, threads).predictor for source in sources)
        decoding = build(Decoding, self._spec.get("decoding"), "decoding")
        return self._spec, Ensemble(members[0].featurizer, members[0].network, decoding, batch_size, members=members)

    def _single(
        self, device: DeviceName, precision: str, batch_size: int, threads: int | None, on_torch: bool
    ) -> tuple[Json, Predictor]:
        spec, saved = self._spec, self.archive.only_network if self.archive else None
        featurizer = _featurizer(spec, saved)
        if saved is None:
            # With that token in the softmax, a model that says there is no answer gives every span a low score.
            spec = spec | {"decoding": {"no_answer": featurizer.has_no_answer_token} | (spec["decoding"] or {})}
        network: Network
        if saved and saved.graph and not on_torch:
            if device_name(device) not in (None, "auto", "cpu") or precision not in ("fp32", "auto"):
                raise ConfigError("an exported model runs on the CPU, in the precision that it was exported with")
            network = OnnxNetwork.load(saved, threads)
        elif saved and not saved.runs_on_torch:
            raise ArchiveError(
                "this export is in int8 or from release 0.1.0, so torch cannot use its weights; "
                "name the model that it was exported from"
            )
        else:
            from mc_plugins.backends.torch_network import load_network

            network = load_network(
                spec.get("model"), featurizer.inputs(), saved, device_name(device), precision, threads
            )
        return spec, Predictor(featurizer, network, build(Decoding, spec.get("decoding"), "decoding"), batch_size)


def load_model(
    model: str | Path,
    overrides: Overrides = None,
    device: DeviceName = None,
    precision: str = "fp32",
    batch_size: int = DEFAULT_BATCH_SIZE,
    on_torch: bool = False,
) -> LoadedModel:
    return ModelSource(model, overrides).load(device, precision, batch_size, on_torch=on_torch)


def _archive_at(model: str | Path) -> Archive | None:
    path = model_path(model)
    return Archive.read(path) if path else None


def _featurizer(spec: Json, saved: SavedNetwork | None) -> Featurizer:
    featurizer = build(Featurizer, spec.get("featurizer"), "featurizer")  # type: ignore[type-abstract]
    if saved is None:
        featurizer.fit([])
        return featurizer
    try:
        featurizer.restore(saved.featurizer_files)
    except McError:
        raise
    except Exception as error:  # The tokenizers library raises this very class.
        raise ArchiveError(f"the archive's featurizer files are damaged or missing ({error!r})") from error
    return featurizer


def _hub_spec(model: str) -> Json:
    return {
        "dataset_reader": {"type": "auto"},
        "featurizer": {"type": "transformer", "model_name": model.removeprefix(HUB_PREFIX)},
        "model": {"type": "transformer"},
        "decoding": {},
        "scoring": {},
        "frozen_tables": "fp32",
    }
