"""What MODEL names: a run folder, an archive, an exported folder, `builtin`, `careful` or `hf://NAME`."""

import os
from pathlib import Path

from mc_plugins.archive.container import is_export
from mc_plugins.archive.format import ARCHIVE_NAME, CONFIG, MAIN, META, WEIGHTS, featurizer_prefix, graph_member
from mc_plugins.errors import ArchiveError
from mc_plugins.sources.files import current_files, file_checksum
from mc_plugins.sources.locations import BUILTIN_MODEL

BUILTIN, CAREFUL, HUB_PREFIX = "builtin", "careful", "hf://"


def model_path(model: str | Path) -> Path | None:
    """The archive or exported folder that holds a model, or None for one of the hub."""
    if not isinstance(model, str | os.PathLike):
        raise ArchiveError(f"a model is given by its name or path, not as {type(model).__name__}")
    if model == CAREFUL or str(model).startswith(HUB_PREFIX):
        return None
    path = BUILTIN_MODEL if model == BUILTIN else Path(model).expanduser()
    if path.is_file() or is_export(path):
        return path
    if (path / ARCHIVE_NAME).is_file():
        return path / ARCHIVE_NAME
    if (path / featurizer_prefix(MAIN)).is_dir():
        raise ArchiveError(f"{model} is not a whole export: its {META} or {graph_member(MAIN)} is missing or damaged")
    if (path / CONFIG).is_file():
        raise ArchiveError(
            f"{model} has no {ARCHIVE_NAME}. A run gets one when its first epoch ends; "
            f"for a transformers folder, write {HUB_PREFIX}{model}"
        )
    raise ArchiveError(
        f"{model}: no such model. Name a run folder, a {ARCHIVE_NAME}, an exported folder, builtin, careful or hf://NAME"
    )


def model_files(*models: str | Path | None) -> list[Path]:
    """The files that no command may overwrite while it reads the models."""
    return [file for model in models if model for file in _files_of(model)]


def _files_of(model: str | Path) -> list[Path]:
    path = model_path(model)
    if model == CAREFUL:
        return [BUILTIN_MODEL]
    if path is None:
        return list(Path(str(model).removeprefix(HUB_PREFIX)).glob("*"))
    return list(path.rglob("*")) if path.is_dir() else [path]


def model_checksum(model: str | Path) -> str | None:
    """What tells this archive, or this exported network, from any other."""
    path = model_path(model)
    if path is None:
        return None
    if path.is_file():
        return file_checksum(path)
    files = current_files(path)
    return file_checksum(*(files[name] for name in (graph_member(MAIN), WEIGHTS) if name in files))
