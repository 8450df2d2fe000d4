"""Reaching the hub and the transformers library quietly, with their failures as our own errors."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from mc_plugins.errors import ArchiveError, first_line, import_extra
from mc_plugins.sources.files import file_checksum
from mc_plugins.sources.muting import muted

logger = logging.getLogger(__name__)

_COMMIT = re.compile("[0-9a-f]{40}")
_WEIGHT_FILES = ("model.safetensors", "model.safetensors.index.json")


@contextmanager
def using_transformers(name: str) -> Iterator[ModuleType]:
    """Yields the library, whose log and progress bars are off until the block ends."""
    transformers = import_extra("transformers", "transformers")
    its_log = logging.getLogger("transformers")
    level, had_bars = its_log.level, transformers.logging.is_progress_bar_enabled()
    hub = import_extra("huggingface_hub.utils", "transformers")
    hub_had_bars = not hub.are_progress_bars_disabled()
    its_log.setLevel(logging.ERROR)
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, KeyError) as error:
        if "trust_remote_code" in str(error):
            raise ArchiveError(f"{name} needs code from its repository, and remote code is never run") from error
        raise ArchiveError(f"cannot load the transformer {name}: {first_line(error)}") from error
    finally:
        its_log.setLevel(level)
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


def identity_of(name: str) -> str:
    """What changes whenever the model does: its commit on the hub, or the checksum of its folder."""
    if Path(name).is_dir():
        return file_checksum(*sorted(path for path in Path(name).iterdir() if path.is_file()))
    repository, _, revision = name.partition("@")
    if not _COMMIT.fullmatch(revision):
        with _using_hub(name) as hub:
            revision = Path(hub.hf_hub_download(repository, "config.json", revision=revision or None)).parent.name
    return f"{repository}@{revision}"


def download_weights(name: str) -> None:
    """Says what it fetches, unless it is here. Weights in several files are left to transformers."""
    if Path(name).is_dir():
        return
    import_extra("transformers", "transformers")
    repository, _, revision = name.partition("@")
    file = {"repo_id": repository, "filename": _WEIGHT_FILES[0], "revision": revision or None}
    with _using_hub(name) as hub, suppress(hub.errors.RemoteEntryNotFoundError):
        if hub.try_to_load_from_cache(**file) is None:
            size = hub.get_hf_file_metadata(hub.hf_hub_url(**file)).size or 0
            logger.info(
                "downloading %s (%.0f MB) from the Hugging Face hub into %s",
                name,
                size / 1e6,
                hub.constants.HF_HUB_CACHE,
            )
            hub.hf_hub_download(**file)


@contextmanager
def _using_hub(name: str) -> Iterator[ModuleType]:
    hub = import_extra("huggingface_hub", "transformers")
    try:
        with muted(logging.getLogger("huggingface_hub.utils._http")):  # It has a line for each retry.
            yield hub
    except (hub.errors.HfHubHTTPError, hub.errors.HFValidationError) as error:
        raise ArchiveError(f"cannot load the transformer {name}: {first_line(error)}") from error
    except Exception as error:  # Whichever library makes its requests has errors of its own.
        raise ArchiveError(
            f"{name} is not on this machine and cannot be downloaded ({type(error).__name__}); run this once with a "
            "network, or run `mcrun export MODEL FOLDER` on a machine that has one and use that folder as the model"
        ) from error
