"""Saving a loaded model again: as an archive, exported to ONNX, or in an ensemble."""

from collections.abc import Sequence
from pathlib import Path

from mc_plugins.archive import MAIN, Archive, SavedNetwork
from mc_plugins.archive.container import is_export, refuse_newer
from mc_plugins.archive.ensembles import ENSEMBLE, ensemble_of, members_of, with_members
from mc_plugins.archive.tables import TableStorage
from mc_plugins.backends.onnx_weights import with_tensor_places
from mc_plugins.backends.torch_network import torch_model
from mc_plugins.backends.torch_weights import saved_weights
from mc_plugins.config import complete
from mc_plugins.data import Featurizer
from mc_plugins.errors import ArchiveError
from mc_plugins.inference.loading import LoadedModel, ModelSource
from mc_plugins.inference.model_names import model_path
from mc_plugins.models import Model
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.sources.files import current_files
from mc_plugins.types import Json

_KINDS = {"featurizer": Featurizer, "model": Model, "decoding": Decoding, "scoring": Scoring}


def archive_of(spec: Json, meta: Json, featurizer: Featurizer, model: Model) -> Archive:
    """A copy of the weights as they are now."""
    network = SavedNetwork(featurizer.files(), saved_weights(model, spec["frozen_tables"]))
    return Archive(spec, meta, {MAIN: network})


def archive_of_loaded(loaded: LoadedModel) -> Archive:
    """The model must be on torch."""
    predictor = loaded.predictor
    return archive_of(complete_spec(loaded), loaded.meta, predictor.featurizer, torch_model(predictor.network))


def export_model(model: str | Path, folder: Path, int8: bool = False, storage: TableStorage | None = None) -> None:
    """Writes a folder that is a MODEL. Frozen tables are stored as the model had them, unless `storage` is given."""
    if (path := model_path(model)) and path.resolve() == folder.resolve():
        raise ArchiveError(f"{folder} is also the model to export; choose another folder")
    if is_export(folder):
        refuse_newer(folder)
    elif folder.is_file() or current_files(folder):
        raise ArchiveError(f"{folder} exists and is not an exported model; choose a new folder")
    source = ModelSource(model)
    if source.archive and ENSEMBLE in source.archive.spec:
        members = [_exported(ModelSource(member), int8, storage) for member in members_of(source.archive)]
        exported = with_members(source.archive.spec, members[0].meta, members)
    else:
        exported = _exported(source, int8, storage)
    with_tensor_places(exported).write_folder(folder)


def _exported(source: ModelSource, int8: bool, storage: TableStorage | None) -> Archive:
    from mc_plugins.backends.onnx_export import export_network

    loaded = source.load("cpu", on_torch=True)
    predictor, storage = loaded.predictor, storage or loaded.spec["frozen_tables"]
    network = export_network(torch_model(predictor.network), predictor.featurizer, int8, storage)
    meta = loaded.meta | {"precision": "int8" if int8 else "fp32"}
    return Archive(complete_spec(loaded) | {"frozen_tables": storage}, meta, {MAIN: network})


def write_ensemble(models: Sequence[str | Path], path: Path) -> int:
    """Returns the number of members, among which are those of any ensemble that was given."""
    archives = []
    for model in models:
        source = ModelSource(model)
        loaded = source.load("cpu")  # It must be able to answer, so its plugins must be there.
        archives.append(source.archive or archive_of_loaded(loaded))
    ensemble = with_tensor_places(ensemble_of(archives))
    ensemble.write(path)
    return len(ensemble.networks)


def complete_spec(loaded: LoadedModel) -> Json:
    """Overrides and hub models leave keys to their defaults."""
    kinds = {key: kind for key, kind in _KINDS.items() if key in loaded.spec}
    return loaded.spec | {key: complete(kind, loaded.spec[key], key) for key, kind in kinds.items()}
