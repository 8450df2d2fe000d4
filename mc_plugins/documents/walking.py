"""Finding the documents in the files and folders that a user names."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from mc_plugins.documents.extractors import extractor_for
from mc_plugins.sources.locations import local_path

# Office keeps a lock file that starts with `~$` beside each open document.
_HIDDEN_STARTS = (".", "~$")
_LOOP = "a loop of links"


class Skipped(NamedTuple):
    """`reason` follows the path in a message, and is the same for all paths that are skipped for one cause."""

    path: str
    reason: str


def find_files(paths: Iterable[str], hidden: bool = False) -> Iterator[Path | Skipped]:
    """Each named file, and the documents in each named folder, sorted by name. A file that is reached twice comes once.

    A link in a folder is followed only to what was named or lies inside it, so a folder from someone else cannot
    bring in the user's other files. A named path that does not exist comes too, and reading it says so.
    """
    named = [local_path(path) for path in paths]
    walk = _Walk({_real(path) for path in named}, hidden)
    for path in named:
        if os.path.isdir(path):
            yield from walk.through(path)
        elif walk.is_new(_real(path)):
            yield path


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class _Walk:
    def __init__(self, roots: set[Path], hidden: bool) -> None:
        self._roots, self._hidden = roots, hidden
        self._seen: set[str] = set()

    def is_new(self, real: Path) -> bool:
        is_new = str(real) not in self._seen
        self._seen.add(str(real))
        return is_new

    def through(self, folder: Path) -> Iterator[Path | Skipped]:
        # Each path, and where it lies once the links above it are resolved. The next one is last.
        waiting = [(folder, _real(folder))]
        while waiting:
            path, place = waiting.pop()
            try:
                mode = path.stat().st_mode
                real = _real(place) if place.is_symlink() else place
                if real != place and (reason := self._fault_of_link(place, real)):
                    yield Skipped(str(path), reason)
                elif stat.S_ISDIR(mode):
                    if self.is_new(real):
                        waiting += [(path / name, real / name) for name in reversed(self._names_in(path))]
                elif not stat.S_ISREG(mode):
                    yield Skipped(str(path), "not a regular file")
                elif extractor_for(path.name) is None and real not in self._roots:
                    yield Skipped(str(path), "an unknown format")
                elif self.is_new(real):
                    yield path
            except OSError as error:
                yield Skipped(str(path), _reason_of(error, path))

    def _names_in(self, folder: Path) -> list[str]:
        return sorted(name for name in os.listdir(folder) if not self._is_left_out(name))

    def _is_left_out(self, name: str) -> bool:
        return not self._hidden and name.startswith(_HIDDEN_STARTS)

    def _fault_of_link(self, link: Path, target: Path) -> str | None:
        if target in link.parents:
            return _LOOP
        root = next((each for each in (target, *target.parents) if each in self._roots), None)
        if root is None:
            return "a link that leads outside the named folders"
        if any(map(self._is_left_out, target.relative_to(root).parts)):
            return "a link to a hidden file or folder"
        return None


def _reason_of(error: OSError, path: Path) -> str:
    if error.errno == errno.ELOOP:
        return _LOOP
    if isinstance(error, FileNotFoundError) and os.path.islink(path):
        return "a broken link"
    return f"unreadable ({error.strerror})"
