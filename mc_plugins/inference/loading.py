"""From a MODEL to a predictor."""

import dataclasses
import json
from pathlib import Path

from mc_plugins.archive import Archive
from mc_plugins.archive.ensembles import ENSEMBLE, members_of
from mc_plugins.archive.pairs import stages_of
from mc_plugins.backends.choosing import started
from mc_plugins.backends.runtime import TORCH, Runtime
from mc_plugins.backends.trained import Trained
from mc_plugins.config import build
from mc_plugins.config.jsonnet import Overrides, parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.errors import ArchiveError, ConfigError, near_miss
from mc_plugins.inference.ensemble import Ensemble
from mc_plugins.inference.model_data import ModelData
from mc_plugins.inference.model_names import BUILTIN, CAREFUL, HUB_PREFIX, model_path
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.skimmers import Skimmer
from mc_plugins.inference.two_stage import TwoStage
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.sources.locations import BUNDLED
from mc_plugins.types import DeviceName, Json, device_name

_OVERRIDABLE = ("dataset_reader", "featurizer", "model", "skimmer", "decoding", "scoring")
_FASTEST = Runtime()


@dataclasses.dataclass(frozen=True)
class LoadedModel:
    """A predictor, with the spec that it was built from and what is known of its training."""

    predictor: Predictor
    spec: Json
    meta: Json
    scoring: Scoring
    data: ModelData


class ModelSource:
    """A MODEL with its overrides. Its file is read once, since a run may replace it at any time.

    `archive` has the model that answers, unless that is the hub's, and `first` the one that skims for it.
    """

    def __init__(self, model: str | Path | Archive, overrides: Overrides = None) -> None:
        layers = [apply_overrides({}, layer) for layer in parse_overrides(overrides)]
        changes = apply_overrides({}, *layers)
        if unknown := sorted(changes.keys() - set(_OVERRIDABLE)):
            key, known = unknown[0], ", ".join(_OVERRIDABLE)
            raise ConfigError(f"{key}: not a key of a trained model{near_miss(key, _OVERRIDABLE)} Known: {known}.")
        self._is_builtin = isinstance(model, str) and model == BUILTIN
        whole = model if isinstance(model, Archive) else _archive_at(model)
        alone, stored_first = stages_of(whole) if whole else (None, None)
        self.archive: Archive | None = alone
        if self.archive and ENSEMBLE in self.archive.spec and changes.keys() & {"featurizer", "model"}:
            raise ConfigError("an ensemble's members have featurizers and models of their own, which -o cannot change")
        # A reader describes the file at hand, which the training data's reader need not fit.
        self._named_reader = changes.get("dataset_reader")
        layers = [{key: value for key, value in layer.items() if key != "dataset_reader"} for layer in layers]
        self.spec = apply_overrides(self.archive.spec if self.archive else _hub_spec(str(model)), *layers)
        self.skimmer: Skimmer | None = None
        self.first: ModelSource | None = None
        if self.spec.get("skimmer") is not None:
            self.skimmer = build(Skimmer, self.spec["skimmer"], "skimmer")  # type: ignore[type-abstract]
        if self.skimmer and self.skimmer.model:
            is_named_now = isinstance(changes.get("skimmer"), dict) and "model" in changes["skimmer"]
            if self.archive and not stored_first and "skimmer" not in changes:
                raise ArchiveError("this archive names a model to skim with, but does not hold it")
            self.first = ModelSource(stored_first if stored_first and not is_named_now else self.skimmer.model)

    def __getstate__(self) -> Json:
        """A model travels with its weights, since its file may change or be on another machine. Ours go by name."""
        return vars(self) | {"archive": None} if self._is_builtin else vars(self)

    def __setstate__(self, state: Json) -> None:
        vars(self).update(state)
        if self._is_builtin:
            self.archive = _archive_at(BUILTIN)

    def load(self, runtime: Runtime = _FASTEST) -> LoadedModel:
        first = self.first.load(runtime) if self.first else None
        loaded = self.load_alone(runtime)
        if self.skimmer is None:
            return loaded
        second, seen = loaded.predictor, loaded.data.seen
        pair = TwoStage(
            second.featurizer,
            second.network,
            second.decoding,
            second.batch_size,
            skimmer=self.skimmer,
            first=first.predictor if first else None,
            second=second,
        )
        seen_by_first = [each for each in first.data.seen if each not in seen] if first else []
        return dataclasses.replace(
            loaded, predictor=pair, data=dataclasses.replace(loaded.data, seen=seen + seen_by_first)
        )

    def load_alone(self, runtime: Runtime) -> LoadedModel:
        """Without its skimmer."""
        spec, predictor = self._ensemble(runtime) if ENSEMBLE in self.spec else self._single(runtime)
        meta = self.archive.meta if self.archive else {}
        scoring = build(Scoring, spec.get("scoring"), "scoring")
        return LoadedModel(predictor, spec, meta, scoring, ModelData(spec, meta.get("seen", []), self._named_reader))

    def members(self) -> list["ModelSource"]:
        """Those of an ensemble."""
        assert self.archive
        return [ModelSource(member, {"skimmer": None}) for member in members_of(self.archive)]

    def _ensemble(self, runtime: Runtime) -> tuple[Json, Predictor]:
        members = tuple(member.load(runtime).predictor for member in self.members())
        decoding = build(Decoding, self.spec.get("decoding"), "decoding")
        return self.spec, Ensemble(
            members[0].featurizer, members[0].network, decoding, runtime.batch_size, members=members
        )

    def _single(self, runtime: Runtime) -> tuple[Json, Predictor]:
        spec, saved = self.spec, self.archive.only_network if self.archive else None
        if self.archive and saved and saved.runs_on_torch and spec["model"] != self.archive.spec["model"]:
            saved = dataclasses.replace(saved, graph=None)
        decoding = build(Decoding, spec.get("decoding"), "decoding")
        featurizer, network = started(Trained(spec, saved), runtime)
        if saved is None:
            # With that token in the softmax, a model that says there is no answer gives every span a low score.
            spec = spec | {"decoding": {"no_answer": featurizer.has_no_answer_token} | (spec["decoding"] or {})}
            decoding = build(Decoding, spec["decoding"], "decoding")
        return spec, Predictor(featurizer, network, decoding, runtime.batch_size)


def reading_overrides(overrides: Overrides, skimmer: str | Path | None, always_answer: bool) -> list[Json]:
    """The overrides, followed by what the two options stand for."""
    layers = parse_overrides(overrides)
    if skimmer:
        if skimmer in Skimmer.registered() and not Path(skimmer).exists():
            raise ConfigError(f"--skimmer takes a MODEL; for that part, pass -o \"{{skimmer: '{skimmer}'}}\"")
        model_path(skimmer)  # Refuses what is no MODEL, before it is turned into text.
        named = {"type": "model", "model": str(skimmer)}
        settings = apply_overrides({}, *layers).get("skimmer", {})
        if not isinstance(settings, dict) or any(settings.get(key, value) != value for key, value in named.items()):
            raise ConfigError("--skimmer and the overrides name different skimmers; leave one of them out")
        layers.append({"skimmer": named})
    if always_answer:
        layers.append({"decoding.threshold": None})
    return layers


def load_model(model: str | Path, overrides: Overrides = None, runtime: Runtime = _FASTEST) -> LoadedModel:
    return ModelSource(model, overrides).load(runtime)


def load_on_torch(model: str | Path, overrides: Overrides = None, device: DeviceName = None) -> LoadedModel:
    """One network in fp32, to train further or to look inside."""
    source = ModelSource(model, overrides)
    if ENSEMBLE in source.spec:
        raise ArchiveError("an ensemble cannot be trained further; train its members, or teach one model by distill")
    if source.skimmer:
        raise ArchiveError(
            f"{model} reads in two stages, and cannot be trained as a whole; "
            "train either of its models, and pair them again with --skimmer"
        )
    return source.load(Runtime(device_name(device), backend=TORCH))


def _archive_at(model: str | Path) -> Archive | None:
    path = model_path(model)
    return Archive.read(path) if path else None


def _hub_spec(model: str) -> Json:
    spec = {
        "dataset_reader": {"type": "auto"},
        "featurizer": {"type": "transformer", "model_name": model.removeprefix(HUB_PREFIX)},
        "model": {"type": "transformer"},
        "decoding": {},
        "scoring": {},
        "frozen_tables": "fp32",
    }
    return apply_overrides(spec, json.loads((BUNDLED / "careful.json").read_bytes())) if model == CAREFUL else spec
