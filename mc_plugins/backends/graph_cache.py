"""The folder of graphs that models have been converted to. Each is an archive, so it is whole or found damaged."""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path

from mc_plugins.archive import Archive
from mc_plugins.errors import ArchiveError
from mc_plugins.sources.files import scratch_target
from mc_plugins.sources.locations import cache_folder
from mc_plugins.version import VERSION

logger = logging.getLogger(__name__)

_ENDING = ".tar.gz"
_MOST_BYTES = 2_000_000_000


def cached(key: str, is_current: Callable[[Archive], bool], convert: Callable[[], Archive]) -> Archive:
    """Processes that want the same graph take turns, so the first converts the model and the others find it."""
    path = cache_folder() / "graphs" / f"{key}-{VERSION}{_ENDING}"
    if found := _read(path, is_current):
        return found
    from filelock import FileLock

    with contextlib.ExitStack() as turn:
        with contextlib.suppress(OSError):  # Writing will fail too, and say so.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # It may hold a private model's weights.
            turn.enter_context(FileLock(path.with_name(f".{path.name}.lock")))
        if found := _read(path, is_current):
            return found
        entry = convert()
        try:
            entry.write(path, compression=0)
            _tidy(path)
        except OSError as error:
            logger.warning(
                "cannot keep the converted model in %s (%s), so it is converted at every start; set MCRUN_CACHE",
                path.parent,
                error.strerror,
            )
        return entry


def _read(path: Path, is_current: Callable[[Archive], bool]) -> Archive | None:
    try:
        entry = Archive.read(path)
    except (OSError, ArchiveError):
        return None
    with contextlib.suppress(OSError):
        path.touch()
    return entry if is_current(entry) else None


def _tidy(written: Path) -> None:
    """Deletes what killed conversions of this model left, and the longest unused graphs if there are too many."""
    entries = []
    for path in written.parent.iterdir():
        with contextlib.suppress(FileNotFoundError):  # Another process may be tidying too.
            if scratch_target(path) == written.name:
                path.unlink()
            elif path.name.endswith(_ENDING):
                entries.append((path.stat().st_mtime, path.stat().st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > _MOST_BYTES and path != written:
            path.unlink(missing_ok=True)
