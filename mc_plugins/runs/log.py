"""A run's `out.log`."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from logging.handlers import MemoryHandler
from pathlib import Path

from mc_plugins.sources.locations import without_secrets


class _LogFile(logging.FileHandler):
    def format(self, record: logging.LogRecord) -> str:
        return without_secrets(super().format(record))

    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk the next checkpoint fails too, and reports it once."""


@contextlib.contextmanager
def run_log() -> Iterator[Callable[[Path], None]]:
    """Collects the package's notices, and yields a function that names their file once the folder may be written."""
    package, held = logging.getLogger("mc_plugins"), MemoryHandler(capacity=1)
    level, handlers = package.level, list(package.handlers)
    if not package.hasHandlers() and logging.lastResort:  # Python shows warnings only while nothing handles them.
        package.addHandler(logging.lastResort)
    package.addHandler(held)
    package.setLevel(min(package.getEffectiveLevel(), logging.INFO))

    def write_to(path: Path) -> None:
        file = _LogFile(path, encoding="utf-8", errors="backslashreplace")
        file.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        held.setTarget(file)

    try:
        yield write_to
    finally:
        package.handlers = handlers
        package.setLevel(level)
        with contextlib.suppress(OSError):
            if held.target:
                held.target.close()
