"""Reading many files, of which each one that cannot be read is named and counted."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mc_plugins.config.jsonnet import from_system
from mc_plugins.documents.passages import Passage
from mc_plugins.documents.reading import noting_gaps, read_file, text_passages
from mc_plugins.documents.store import is_index
from mc_plugins.documents.walking import Skipped, find_files
from mc_plugins.errors import DataError
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.locations import is_url, local_path, split_zip, without_secrets
from mc_plugins.sources.text_files import STANDARD_INPUT, read_text

logger = logging.getLogger(__name__)

_OTHER_WORD_PROCESSORS = (".doc", ".odt", ".pages", ".rtf")


class Source(NamedTuple):
    """`label` is what the user would call it, and `name` its path from above the folder that was named.

    Standard input and a member of a zip have no `path`, and are plain text.
    """

    label: str
    name: str
    path: Path | None


class Problem(NamedTuple):
    """A file that was skipped or, if `is_partly_read`, that has pages without text."""

    file: str
    message: str
    is_partly_read: bool = False


@dataclasses.dataclass
class Gathering:
    encoding: str | None = None
    hidden: bool = False
    problems: list[Problem] = dataclasses.field(default_factory=list)

    @property
    def skipped(self) -> list[Problem]:
        return [problem for problem in self.problems if not problem.is_partly_read]

    def sources(self, locations: Sequence[str], leaving_out: Path | None = None) -> Iterator[Source]:
        """A location that does not exist is a slip of the user's, and is refused before anything is read."""
        local = [each for each in locations if _is_plain_path(each)]
        others = [_other_source(each) for each in locations if each not in local]
        roots = [local_path(each) for each in local]
        if missing := [each for each, root in zip(local, roots, strict=True) if not os.path.lexists(root)]:
            raise DataError(f"{_as_text(missing[0])}: no such file or folder")
        yield from others
        for found in find_files(local, self.hidden):
            path = Path(found.path) if isinstance(found, Skipped) else found
            if leaving_out and path.name == leaving_out.name and path.resolve() == leaving_out.resolve():
                continue
            if isinstance(found, Skipped):
                self._note_skipped(path, found.reason)
            else:
                root = next(root for root in roots if path.is_relative_to(root))
                name = Path(os.path.basename(os.path.abspath(root)), path.relative_to(root))
                yield Source(_as_text(path), _as_text(name.as_posix()), path)

    def _note_skipped(self, path: Path, reason: str) -> None:
        """An index may lie among its documents."""
        with contextlib.suppress(OSError):
            if not path.is_symlink() and is_index(path):
                return
        advice = "; save it as .docx or PDF" if path.suffix.lower() in _OTHER_WORD_PROCESSORS else ""
        self.problems.append(Problem(_as_text(path), f"{_as_text(path)}: {reason}{advice}"))

    def read(self, source: Source) -> list[Passage]:
        """A file that is skipped has no passages."""
        try:
            if source.path:
                with noting_gaps() as gaps:
                    passages = read_file(source.path, self.encoding)
                self.problems += [Problem(source.label, _as_text(gap), is_partly_read=True) for gap in gaps]
                return passages
            if passages := text_passages(read_text(source.label, self.encoding)):
                return passages
            raise DataError(f"{source.name} is empty: it holds no text")
        except DataError as error:
            self.problems.append(Problem(source.label, _as_text(str(error))))
            return []

    def report(self) -> None:
        for problem in self.problems:
            logger.warning("%s" if problem.is_partly_read else "skipped: %s", problem.message)
        if len(self.skipped) > 1:
            logger.warning("%s files were skipped", f"{len(self.skipped):,}")

    def nothing_read(self, locations: Sequence[str]) -> DataError:
        if len(self.skipped) == 1:
            return DataError(self.skipped[0].message)
        self.report()
        return DataError(f"there is no document that can be read in {without_secrets(', '.join(locations))}")


def _is_plain_path(location: str) -> bool:
    name, member = split_zip(location)
    is_zip = member is not None or (name.lower().endswith(".zip") and not local_path(name).is_dir())
    return not (location == STANDARD_INPUT or is_url(name) or is_zip or name.startswith("bundled://"))


def _other_source(location: str) -> Source:
    if location == STANDARD_INPUT:
        return Source(location, "standard input", None)
    path, member = locate(location)
    if member or path.suffix.lower() == ".zip":
        return Source(location, member or path.name, None)
    return Source(without_secrets(location), path.name, path)


def _as_text(name: str | Path) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return from_system(str(name))
