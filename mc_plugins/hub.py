"""Reaching the transformers library quietly, with its failures as our own errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from mc_plugins.errors import ArchiveError, first_line, import_extra


def import_transformers() -> ModuleType:
    transformers = import_extra("transformers", "transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


@contextmanager
def hub_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError) as error:
        if "trust_remote_code" in str(error):
            raise ArchiveError(f"{name} needs code from its repository, and remote code is never run") from error
        raise ArchiveError(f"cannot load the transformer {name}: {first_line(error)}") from error
