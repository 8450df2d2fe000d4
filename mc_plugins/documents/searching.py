"""Files, folders and indexes as one body of text to search."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from mc_plugins.documents.gathering import Gathering
from mc_plugins.documents.passages import Passage
from mc_plugins.documents.store import File, Store, in_memory, is_index, opened
from mc_plugins.errors import DataError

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
        opened(Path(index)).connection.close()
        return cls(iter(()), [Path(index)], hides_folders)

    def search(self, question: str, count: int) -> list[Hit]:
        """The passages that share the most and rarest words with the question, best first, and no text twice."""
        hits, wanted = [], count * _SEARCHED_FOR_EACH_KEPT
        if self._memory:
            with self._lock:
                found = self._memory.search(question, wanted)
            hits += [Hit(each.file.name, each.passage, each.relevance) for each in found]
        for index in self._indexes:
            with contextlib.closing((store := opened(index)).connection):
                found = store.search(question, wanted)
            hits += [Hit(self._shown(index, each.file), each.passage, each.relevance) for each in found]
        if not hits:
            raise DataError("the index holds no documents; run mcrun index on a folder that has some")
        distinct: dict[str, Hit] = {}
        for hit in sorted(hits, key=lambda hit: -hit.relevance):
            distinct.setdefault(hit.passage.text, hit)
        return list(distinct.values())[:count]

    def _shown(self, index: Path, file: File) -> str:
        return file.name if self._hides_folders else _from_here(index, file)


def documents_in(paths: Sequence[str], gathering: Gathering, leaving_out: Path | None = None) -> Iterator[Document]:
    """One at a time, those of an index too."""
    for source in gathering.sources(paths, leaving_out):
        if source.path and is_index(source.path):
            with contextlib.closing((store := opened(source.path)).connection):
                for file in store.files():
                    yield Document(_from_here(source.path, file), list(store.passages_of(file)))
        elif passages := gathering.read(source):
            yield Document(source.label, passages)


def _from_here(index: Path, file: File) -> str:
    """Its path from the working folder if it is inside that, and else the whole path."""
    whole, here = os.path.normpath(os.path.join(_folder_of(index), file.path)), os.path.join(os.getcwd(), "")
    return whole.removeprefix(here)


def _folder_of(index: Path) -> str:
    return os.path.dirname(os.path.realpath(index))
