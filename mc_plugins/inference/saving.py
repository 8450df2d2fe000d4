"""Saving a loaded model again: as an archive, exported to ONNX, or in an ensemble."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from mc_plugins.archive import MAIN, Archive, SavedNetwork
from mc_plugins.archive.container import is_export, refuse_newer
from mc_plugins.archive.ensembles import ENSEMBLE, ensemble_of, with_members
from mc_plugins.archive.pairs import with_skimmer
from mc_plugins.archive.tables import TableStorage
from mc_plugins.backends.onnx_weights import with_tensor_places
from mc_plugins.backends.runtime import TORCH, Runtime
from mc_plugins.backends.torch_network import torch_model
from mc_plugins.backends.torch_weights import saved_weights
from mc_plugins.config import complete
from mc_plugins.config.jsonnet import Overrides
from mc_plugins.data import Featurizer
from mc_plugins.errors import ArchiveError
from mc_plugins.inference.loading import LoadedModel, ModelSource
from mc_plugins.inference.model_names import model_path
from mc_plugins.inference.skimmers import Skimmer
from mc_plugins.models import Model
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.sources.files import current_files
from mc_plugins.types import Json

logger = logging.getLogger(__name__)

_KINDS = {"featurizer": Featurizer, "model": Model, "skimmer": Skimmer, "decoding": Decoding, "scoring": Scoring}
_WEIGHTS_AT_HAND = Runtime("cpu", backend=TORCH)


def archive_of(spec: Json, meta: Json, featurizer: Featurizer, model: Model) -> Archive:
    """A copy of the weights as they are now."""
    network = SavedNetwork(featurizer.files(), saved_weights(model, spec["frozen_tables"]))
    return Archive(spec, meta, {MAIN: network})


def archive_of_loaded(loaded: LoadedModel) -> Archive:
    """The model must be on torch."""
    predictor = loaded.predictor
    return archive_of(_complete_spec(loaded.spec), loaded.meta, predictor.featurizer, torch_model(predictor.network))


def archive_alone(source: ModelSource) -> Archive:
    """The model with its overrides, and without the model that skims for it."""
    if source.archive:
        return dataclasses.replace(source.archive, spec=_complete_spec(source.spec))
    return archive_of_loaded(source.load_alone(_WEIGHTS_AT_HAND))


def export_model(
    model: str | Path,
    folder: Path,
    int8: bool | None = None,
    storage: TableStorage | None = None,
    overrides: Overrides = None,
) -> None:
    """Writes a folder that is a MODEL. What is None stays as each network has it when it runs on a CPU."""
    if (path := model_path(model)) and path.resolve() == folder.resolve():
        raise ArchiveError(f"{folder} is also the model to export; choose another folder")
    if is_export(folder):
        refuse_newer(folder)
    elif folder.is_file() or current_files(folder):
        raise ArchiveError(f"{folder} exists and is not an exported model; choose a new folder")
    source = ModelSource(model, overrides)
    logger.info("converting %s, and checking it against torch at other batch sizes and lengths", model)
    with_tensor_places(_exported(source, int8, storage)).write_folder(folder)


def _exported(source: ModelSource, int8: bool | None, storage: TableStorage | None) -> Archive:
    if ENSEMBLE in source.spec:
        members = [_exported_alone(member, int8, storage) for member in source.members()]
        exported = with_members(_complete_spec(source.spec), members[0].meta, members)
    else:
        exported = _exported_alone(source, int8, storage)
    return with_skimmer(exported, _exported(source.first, int8, storage)) if source.first else exported


def _exported_alone(source: ModelSource, int8: bool | None, storage: TableStorage | None) -> Archive:
    from mc_plugins.backends.onnx_export import export_network

    loaded = source.load_alone(_WEIGHTS_AT_HAND)
    predictor, storage = loaded.predictor, storage or loaded.spec["frozen_tables"]
    int8 = predictor.featurizer.prefers_int8 if int8 is None else int8
    network = export_network(torch_model(predictor.network), predictor.featurizer, int8, storage)
    meta = loaded.meta | {"precision": "int8" if int8 else "fp32"}
    return Archive(_complete_spec(loaded.spec) | {"frozen_tables": storage}, meta, {MAIN: network})


def write_ensemble(models: Sequence[str | Path], path: Path) -> int:
    """Returns the number of members, among which are those of any ensemble that was given."""
    archives = []
    for model in models:
        source = ModelSource(model)
        if source.skimmer:
            raise ArchiveError(f"{model} reads in two stages; join single models, and give the ensemble a --skimmer")
        archives.append(archive_alone(source))  # Completing its spec shows that its plugins are there.
    ensemble = with_tensor_places(ensemble_of(archives))
    ensemble.write(path)
    return len(ensemble.networks)


def _complete_spec(spec: Json) -> Json:
    """Overrides and hub models leave keys to their defaults."""
    kinds = {key: kind for key, kind in _KINDS.items() if spec.get(key) is not None}
    return spec | {key: complete(kind, spec[key], key) for key, kind in kinds.items()}
