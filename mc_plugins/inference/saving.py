"""Saving a loaded model again: as an archive, or exported to ONNX."""

from pathlib import Path

from mc_plugins.archive import MAIN, Archive, SavedNetwork
from mc_plugins.archive.container import is_export, refuse_newer
from mc_plugins.archive.tables import TableStorage
from mc_plugins.backends.torch_network import torch_model
from mc_plugins.backends.torch_weights import saved_weights
from mc_plugins.config import complete
from mc_plugins.data import Featurizer
from mc_plugins.errors import ArchiveError
from mc_plugins.inference.loading import LoadedModel, load_model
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
    return archive_of(_complete_spec(loaded), loaded.meta, predictor.featurizer, torch_model(predictor.network))


def export_model(model: str | Path, folder: Path, int8: bool = False, storage: TableStorage | None = None) -> None:
    """Writes a folder that is a MODEL. Frozen tables are stored as the model had them, unless `storage` is given."""
    from mc_plugins.backends.onnx_export import export_network

    if is_export(folder):
        refuse_newer(folder)
    elif folder.is_file() or current_files(folder):
        raise ArchiveError(f"{folder} exists and is not an exported model; choose a new folder")
    loaded = load_model(model, device="cpu", on_torch=True)
    predictor, storage = loaded.predictor, storage or loaded.spec["frozen_tables"]
    network = export_network(torch_model(predictor.network), predictor.featurizer, int8, storage)
    meta = loaded.meta | {"precision": "int8" if int8 else "fp32"}
    Archive(_complete_spec(loaded) | {"frozen_tables": storage}, meta, {MAIN: network}).write_folder(folder)


def _complete_spec(loaded: LoadedModel) -> Json:
    """Overrides and hub models leave keys to their defaults."""
    return loaded.spec | {key: complete(kind, loaded.spec[key], key) for key, kind in _KINDS.items()}
