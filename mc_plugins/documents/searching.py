"""Files, folders and indexes as one body of text to search."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from mc_plugins.documents.gathering import Gathering, Problem
from mc_plugins.documents.passages import Passage
from mc_plugins.documents.store import File, Store, in_memory, is_index, opened

logger = logging.getLogger(__name__)

# Copies of a passage would otherwise take the places of other passages.
_SEARCHED_FOR_EACH_KEPT = 3


class Document(NamedTuple):
    file: str
    passages: Sequence[Passage]


class Hit(NamedTuple):
    """`relevance` is the passage's BM25 score."""

    file: str
    passage: Passage
    relevance: float = 0.0


class Documents:
    """Files are read once, into memory. An index is opened for each search, so an update of it takes effect at once.

    With `hides_folders`, a file of an index is named from the folder that was indexed, and not by its place on disk.
    """

    def __init__(
        self, documents: Iterator[Document], indexes: Sequence[Path] = (), hides_folders: bool = False
    ) -> None:
        self._indexes = indexes
        self._hides_folders = hides_folders
        self._memory: Store | None = None
        self._has_warned = False
        self._lock = threading.Lock()
        for number, document in enumerate(documents):
            self._memory = self._memory or in_memory()
            self._memory.add(File(str(number), document.file), document.passages)

    @classmethod
    def of_paths(cls, paths: Sequence[str], gathering: Gathering) -> Self:
        indexes = [Path(path) for path in paths if is_index(Path(path))]
        others = [path for path in paths if Path(path) not in indexes]
        documents = cls(documents_in(others, gathering), indexes)
        if not indexes and documents._memory is None:
            raise gathering.nothing_read(paths)
        gathering.report()
        return documents

    @classmethod
    def of_index(cls, index: str | Path, hides_folders: bool = False) -> Self:
        with opened(Path(index)):  # What is no index is refused now, and not at the first question.
            return cls(iter(()), [Path(index)], hides_folders)

    def search(self, question: str, count: int) -> list[Hit]:
        """The passages that share the most and rarest words with the question, best first, and no text twice."""
        hits, wanted = [], count * _SEARCHED_FOR_EACH_KEPT
        if self._memory:
            with self._lock:
                found = self._memory.search(question, wanted)
            hits += [Hit(each.file.name, each.passage, each.relevance) for each in found]
        for index in self._indexes:
            with opened(index) as store:
                found = store.search(question, wanted)
            if found and not self._has_warned and not _is_current(index, found[0].file):
                self._has_warned = True
                logger.warning("a file has changed or gone since %s was written; run mcrun index again", index)
            hits += [Hit(self._shown(index, each.file), each.passage, each.relevance) for each in found]
        distinct: dict[str, Hit] = {}
        for hit in sorted(hits, key=lambda hit: -hit.relevance):
            distinct.setdefault(hit.passage.text, hit)
        return list(distinct.values())[:count]

    def _shown(self, index: Path, file: File) -> str:
        return file.name if self._hides_folders else _from_here(index, file.path)


def documents_in(paths: Sequence[str], gathering: Gathering, leaving_out: Path | None = None) -> Iterator[Document]:
    """One at a time, those of an index too."""
    for source in gathering.sources(paths, leaving_out):
        if source.path and is_index(source.path):
            with opened(source.path) as store:
                for path, *problem in store.problems():
                    gathering.problems.append(Problem._make([_from_here(source.path, path), *problem]))
                for file in store.files():
                    yield Document(_from_here(source.path, file.path), list(store.passages_of(file)))
        elif passages := gathering.read(source):
            yield Document(source.label, passages)


def _is_current(index: Path, file: File) -> bool:
    try:
        return file.is_unchanged(os.stat(_from_here(index, file.path)))
    except OSError:
        return False


def _from_here(index: Path, path: str) -> str:
    """A file's path from the working folder if it is inside that, and else the whole path."""
    whole, here = os.path.normpath(os.path.join(_folder_of(index), path)), os.path.join(os.getcwd(), "")
    return whole.removeprefix(here)


def _folder_of(index: Path) -> str:
    return os.path.dirname(os.path.realpath(index))
