"""Reaching the transformers library quietly, with its failures as our own errors."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from mc_plugins.errors import ArchiveError, first_line, import_extra

_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")


@contextmanager
def using_transformers(name: str) -> Iterator[ModuleType]:
    """Yields the library, whose log and progress bars are off until the block ends."""
    transformers = import_extra("transformers", "transformers")
    logger = logging.getLogger("transformers")
    level, had_bars = logger.level, transformers.logging.is_progress_bar_enabled()
    hub = import_extra("huggingface_hub.utils", "transformers")
    hub_had_bars = not hub.are_progress_bars_disabled()
    logger.setLevel(logging.ERROR)
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, KeyError) as error:
        if "trust_remote_code" in str(error):
            raise ArchiveError(f"{name} needs code from its repository, and remote code is never run") from error
        raise ArchiveError(f"cannot load the transformer {name}: {first_line(error)}") from error
    finally:
        logger.setLevel(level)
        if had_bars:
            transformers.logging.enable_progress_bar()  # This switches the hub's on too.
        if had_bars and not hub_had_bars:
            hub.disable_progress_bars()


def source_of(name: str) -> dict[str, Any]:
    """`NAME`, `NAME@REVISION` or a folder, as the arguments of `from_pretrained`."""
    repository, _, revision = (name, "", "") if Path(name).is_dir() else name.partition("@")
    return {"pretrained_model_name_or_path": repository, "revision": revision or "main", "trust_remote_code": False}


def require_safetensors(transformers: ModuleType, name: str) -> None:
    """Finding none, transformers would send the model's name to a converter, and load the pull request it opens."""
    source = source_of(name)
    for file in _WEIGHT_FILES:
        options = {"revision": source["revision"], "_raise_exceptions_for_missing_entries": False}
        if transformers.utils.cached_file(source["pretrained_model_name_or_path"], file, **options):
            return
    raise ArchiveError(f"{name} has no safetensors weights, and pickled ones are never loaded")
