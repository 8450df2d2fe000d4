"""Passages and their search index in one SQLite database: the format of an index."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Self

from mc_plugins.documents.passages import Passage
from mc_plugins.documents.search_terms import query_for, searchable
from mc_plugins.errors import DataError
from mc_plugins.version import VERSION

INDEX_VERSION = 1

_APPLICATION_ID = b"mcqa"
_SQLITE_MAGIC = b"SQLite format 3\0"
_APPLICATION_ID_AT = 68
# `searched` is null where it would repeat `text`. It is kept so that any release can take a passage out of `search`.
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = {INDEX_VERSION};
CREATE TABLE files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, name TEXT, stamp TEXT);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, file INTEGER, text TEXT, searched TEXT, labels TEXT, heading TEXT, unit TEXT, marks TEXT
);
CREATE TABLE problems (file TEXT, message TEXT, is_partly_read INTEGER);
CREATE INDEX passages_by_file ON passages (file);
CREATE VIEW words AS SELECT id, file, coalesce(searched, text) AS text, labels FROM passages;
CREATE VIRTUAL TABLE search USING fts5(
    text, labels, content=words, content_rowid=id, tokenize='porter unicode61 remove_diacritics 2'
);
"""
_PASSAGE_COLUMNS = "path, name, stamp, text, unit, marks, heading FROM passages JOIN files ON files.id = passages.file"


class File(NamedTuple):
    """`path` leads to it from the index's folder, and `name` from above the folder that was indexed.

    `stamp` changes whenever the file would be read differently.
    """

    path: str
    name: str
    stamp: str = ""

    def is_unchanged(self, status: os.stat_result) -> bool:
        """Whether it still has the size and the time that it was read with."""
        return [status.st_size, status.st_mtime_ns] == json.loads(self.stamp)[:2]


def stamp_of(status: os.stat_result, encoding: str | None) -> str:
    """The time of the last change of status catches a file that was replaced and given its old time back."""
    return json.dumps([status.st_size, status.st_mtime_ns, status.st_ctime_ns, encoding, VERSION])


class Stored(NamedTuple):
    """`relevance` is the passage's BM25 score for a question."""

    file: File
    passage: Passage
    relevance: float = 0.0


def is_index(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(_APPLICATION_ID_AT + len(_APPLICATION_ID))
    return header.startswith(_SQLITE_MAGIC) and header[_APPLICATION_ID_AT:] == _APPLICATION_ID


class Store:
    """`label` names it in messages. An empty database gets the tables."""

    def __init__(self, connection: sqlite3.Connection, label: str) -> None:
        self._connection = connection
        self._label = label
        # Sorting must not spill the user's text into a temporary file.
        self._run("PRAGMA temp_store = MEMORY")
        ((version,),) = self._run("PRAGMA user_version")
        if version == 0:
            connection.executescript(_SCHEMA)
        elif version > INDEX_VERSION:
            raise DataError(f"{label} is an index of a later release (format {version}); upgrade mc_plugins to use it")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def _run(self, statement: str, *values: Any) -> list[Any]:
        try:
            return self._connection.execute(statement, values).fetchall()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise DataError(f"{self._label}: {error}") from error
            raise DataError(f"{self._label} is damaged ({error}); delete it, and run mcrun index again") from error

    def files(self) -> list[File]:
        return [File(*row) for row in self._run("SELECT path, name, stamp FROM files ORDER BY path")]

    def problems(self) -> list[tuple[str, str, bool]]:
        """The files that were not read whole, each with its path from the index's folder and the reason."""
        return [(file, message, bool(flag)) for file, message, flag in self._run("SELECT * FROM problems")]

    def set_problems(self, problems: Iterable[tuple[str, str, bool]]) -> None:
        self._run("DELETE FROM problems")
        for problem in problems:
            self._run("INSERT INTO problems VALUES (?, ?, ?)", *problem)

    def count_passages(self) -> int:
        return self._run("SELECT count(*) FROM passages")[0][0]

    def add(self, file: File, passages: Iterable[Passage]) -> None:
        """A passage is also found by the name of its file, and by the heading above it."""
        ((number,),) = self._run("SELECT coalesce(max(id), 0) + 1 FROM files")
        self._run("INSERT INTO files VALUES (?, ?, ?, ?)", number, *file)
        title = PurePath(file.name).stem
        for passage in passages:
            searched, labels = searchable(passage.text), searchable(f"{title} {passage.heading}")
            texts = passage.text, None if searched == passage.text else searched, labels, passage.heading
            place = passage.unit, json.dumps(passage.marks)
            self._run("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", number, *texts, *place)
        self._run("INSERT INTO search (rowid, text, labels) SELECT id, text, labels FROM words WHERE file = ?", number)

    def remove(self, file: File) -> None:
        ((number,),) = self._run("SELECT id FROM files WHERE path = ?", file.path)
        own_words = "SELECT 'delete', id, text, labels FROM words WHERE file = ?"
        self._run(f"INSERT INTO search (search, rowid, text, labels) {own_words}", number)
        self._run("DELETE FROM passages WHERE file = ?", number)
        self._run("DELETE FROM files WHERE id = ?", number)

    def erase_removed(self) -> None:
        """Until the search index is merged, it still holds the words of removed passages."""
        self._run("INSERT INTO search (search) VALUES ('optimize')")

    def commit(self) -> None:
        if self._connection.in_transaction:
            self._run("COMMIT")

    def search(self, question: str, count: int) -> list[Stored]:
        """The best passages, best first. Those without any word of the question fill up the count."""
        query, scores = query_for(question), {}
        if query:
            ranked = "SELECT rowid, -bm25(search) AS score FROM search WHERE search MATCH ? ORDER BY score DESC, rowid"
            scores = dict(self._run(f"{ranked} LIMIT ?", query, count))
        if len(scores) < count:
            scores |= {row: 0.0 for (row,) in self._run("SELECT id FROM passages LIMIT ?", count) if row not in scores}
        return [
            _stored(row, score)
            for number, score in list(scores.items())[:count]
            for row in self._run(f"SELECT {_PASSAGE_COLUMNS} WHERE passages.id = ?", number)
        ]

    def passages_of(self, file: File) -> Iterator[Passage]:
        for row in self._run(f"SELECT {_PASSAGE_COLUMNS} WHERE path = ? ORDER BY passages.id", file.path):
            yield _stored(row).passage


def _stored(row: Any, relevance: float = 0.0) -> Stored:
    path, name, stamp, text, unit, marks, heading = row
    passage = Passage(text=text, unit=unit, marks=tuple(map(tuple, json.loads(marks))), heading=heading)
    return Stored(File(path, name, stamp), passage, relevance)


def in_memory() -> Store:
    return Store(sqlite3.connect(":memory:", check_same_thread=False), "the documents")


def opened(path: Path) -> Store:
    """For reading. An index is never changed in place, so nothing is locked and no file is made beside it."""
    if not is_index(path):
        problem = "is not an index" if path.exists() else "does not exist"
        raise DataError(f"{path} {problem}; make one with: mcrun index FOLDER --output INDEX")
    return Store(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True), str(path))
