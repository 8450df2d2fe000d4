"""A table that `extract` wrote and a user corrected, as labelled questions on its documents."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from overrides import override

from mc_plugins.config.jsonnet import Overrides, parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data.readers import AutoReader, DatasetReader
from mc_plugins.data.readers.fields import Row, text_of
from mc_plugins.data.readers.placing import place_answer
from mc_plugins.data.readers.tables import unguarded
from mc_plugins.data.readers.values import is_missing, typed_if_stored
from mc_plugins.data.text.retrieval import Retriever
from mc_plugins.data.text.units import whole_units
from mc_plugins.documents.field_tables import ERROR, FILE, PLACE_OF, SCORE_OF
from mc_plugins.documents.joining import joined
from mc_plugins.documents.passages import Passage
from mc_plugins.documents.reading import read_file
from mc_plugins.errors import DataError
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.locations import local_path
from mc_plugins.sources.text_files import is_file
from mc_plugins.types import Answer, Example, Json, Place

EXTRACTED = "extracted"

# How many characters around a value tell what it is.
_BEFORE, _AFTER = 60, 15


@DatasetReader.register(EXTRACTED, yields=True)
class CorrectedTableReader(DatasetReader):
    """A table from `mcrun extract`. Each filled cell is an answer in its row's file, and an empty one says it has none.

    A file is looked for from the working folder, and then from the table's. `encoding` is that of the table.
    """

    def __init__(self, encoding: str | None = None) -> None:
        self._rows = AutoReader({"question": FILE, "context": None}, encoding).rows

    @override
    def read(self, path: str) -> Iterator[Example]:
        numbers = itertools.count(1)
        for row in self.records(path):
            try:
                if row.problem:
                    raise DataError(row.problem)
                cells = _cells_of(row)
                if cells.get(ERROR) or not cells.get(FILE):
                    continue
                document = joined(read_file(_document(text_of(cells[FILE], FILE), path)))
                for question in _questions(list(cells)):
                    answers = _answers(question, cells[question], cells.get(PLACE_OF.format(question)), document)
                    place = Place(next(numbers), f"{row.where}, '{question}'")
                    yield Example(None, question, document.text, answers, None, place)
            except DataError as error:
                raise DataError(f"{path}, {row.where}: {error}") from error

    def records(self, path: str) -> Iterator[Row]:
        return (row for row in self._rows(path) if row.is_record)


def with_table_reader(path: str, overrides: Overrides) -> list[Json]:
    """The overrides, with this reader if the file is such a table and they name no other."""
    layers = parse_overrides(overrides)
    named = apply_overrides({}, *layers).get("dataset_reader") or {}
    if isinstance(named, dict) and named.keys() <= {"encoding"} and _is_extracted(path, named.get("encoding")):
        return [*layers, {"dataset_reader": {"type": EXTRACTED, **named}}]
    return layers


def _is_extracted(path: str, encoding: str | None) -> bool:
    """Whether a file has a column of files and some of questions, and none that the other readers take as question."""
    try:
        first = next(CorrectedTableReader(encoding).records(path), None) if is_file(path) else None
    except DataError:
        return False
    if first is None or "question" in AutoReader().names.fields_of(first.source.columns):
        return False
    return "question" in first.fields and bool(_questions(first.source.columns))


def _cells_of(row: Row) -> dict[str, Any]:
    """By column, without the apostrophes that keep a text table's cells from running."""
    cells = dict(itertools.zip_longest(row.source.columns, row.source.cells, fillvalue=""))
    if row.source.row is not None and row.source.sheet is None:
        cells = {unguarded(column): unguarded(cell) for column, cell in cells.items()}
    own = {column: column.strip().lower() for column in cells if column.strip().lower() in (FILE, ERROR)}
    return {own.get(column, column): cell for column, cell in cells.items()}


def _questions(columns: Sequence[str]) -> list[str]:
    """Other columns, such as a user's notes, are left alone."""
    return [
        column
        for column in columns
        if column.rstrip().endswith("?") or SCORE_OF.format(column) in columns or PLACE_OF.format(column) in columns
    ]


def _document(name: str, table: str) -> Path:
    paths = [local_path(name), locate(table).path.parent / local_path(name)]
    if path := next(filter(Path.is_file, paths), None):
        return path
    raise DataError(f"{name}: no such file; run this in the folder in which extract was run")


def _answers(question: str, cell: Any, place: Any, document: Passage) -> tuple[Answer, ...]:
    """Of a value's copies at the table's place, or else of all, it takes the one amid the question's words."""
    text = "" if is_missing(cell) else text_of(typed_if_stored(cell), question)
    if not text.strip():
        return ()
    anywhere = place_answer(Answer(text), document.text)
    if anywhere.start is None:
        return (anywhere,)
    copies = re.finditer(re.escape(anywhere.text), document.text)
    starts = [copy.start() for copy in copies if _is_whole(document.text, *copy.span())] or [anywhere.start]
    if named := re.search(r"\d+", str(place or "")):
        starts = [start for start in starts if document.number_at(start) == int(named[0])] or starts
    surroundings = (document.text[max(0, start - _BEFORE) : start + len(anywhere.text) + _AFTER] for start in starts)
    best = Retriever(surroundings).best(question, 1)[0] if len(starts) > 1 else 0
    return (Answer(anywhere.text, starts[best]),)


def _is_whole(text: str, start: int, end: int) -> bool:
    return whole_units(text, start, end) == (start, end)
