"""A table that `extract` wrote and a user corrected, as labelled questions on its documents."""

import itertools
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from overrides import override

from mc_plugins.config.jsonnet import Overrides, parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data.readers import AutoReader, DatasetReader
from mc_plugins.data.readers.fields import Row, text_of
from mc_plugins.data.readers.labelled import listed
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

logger = logging.getLogger(__name__)

EXTRACTED = "extracted"

# How many characters around a value tell what it is.
_BEFORE, _AFTER = 60, 15


@DatasetReader.register(EXTRACTED, yields=True)
class CorrectedTableReader(DatasetReader):
    """A table from `mcrun extract`. Each filled cell is an answer in its row's file, and an empty one says it has none.

    A file is looked for from the working folder, and then from the table's. `encoding` is that of the table, and
    `document_encoding` that of its text files.
    """

    scores_only_found = True

    def __init__(self, encoding: str | None = None, document_encoding: str | None = None) -> None:
        self._rows = AutoReader({"question": FILE, "context": None}, encoding).rows
        self._document_encoding = document_encoding

    @override
    def read(self, path: str) -> Iterator[Example]:
        numbers, passed_over, unused = itertools.count(1), [], set()
        for row in self.records(path):
            cells = _cells_of(row)
            questions = _questions(list(cells))
            unused |= cells.keys() - {FILE, ERROR, *questions.values(), *_beside(questions)}
            try:
                if row.problem:
                    raise DataError(row.problem)
                file = None if cells.get(ERROR) else _document(str(cells.get(FILE) or ""), path)
                if file is None:
                    passed_over.append(row.where)
                    continue
                document = self._read(file)
                for question, column in questions.items():
                    answers = _answers(question, cells[column], cells.get(PLACE_OF.format(question)), document)
                    place = Place(next(numbers), f"{row.where} under '{column}'")
                    yield Example(None, question, document.text, answers, None, place)
            except DataError as error:
                raise DataError(f"{path}, {row.where}: {error}") from error
        if next(numbers) == 1 and passed_over:
            raise DataError(f"{path}: none of its files is there; run this in the folder in which extract was run")
        if passed_over:
            logger.warning(
                "%s: left out rows that have an error, or whose file is not there: %s", path, listed(passed_over)
            )
        if unused := unused - {""}:
            logger.info("%s: these columns are not read as questions: %s", path, listed(sorted(unused)))

    def _read(self, file: Path) -> Passage:
        try:
            return joined(read_file(file, self._document_encoding))
        except DataError as error:
            if isinstance(error.__cause__, UnicodeError):
                advice = f"-o \"{{dataset_reader: {{type: '{EXTRACTED}', document_encoding: 'cp1252'}}}}\""
                raise DataError(f"{file} is in another encoding; name it, as in {advice}") from error
            raise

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


def _questions(columns: Sequence[str]) -> dict[str, str]:
    """The column of each question. One that has been renamed is known by the score that stands after it."""
    questions = {}
    for column, after in itertools.zip_longest(columns, columns[1:], fillvalue=""):
        scored = after.removesuffix(SCORE_OF.format(""))
        if scored != after and scored not in columns and column != FILE and not column.endswith(PLACE_OF.format("")):
            questions[scored] = column
        elif column.rstrip().endswith("?") or not set(_beside([column])).isdisjoint(columns):
            questions[column] = column
    return questions


def _beside(questions: Iterable[str]) -> list[str]:
    return [name.format(question) for question in questions for name in (SCORE_OF, PLACE_OF)]


def _document(name: str, table: str) -> Path | None:
    """The table may have been made on Windows."""
    relative = [local_path(name), local_path(name.replace("\\", "/"))]
    return next(filter(os.path.isfile, [*relative, *(locate(table).path.parent / each for each in relative)]), None)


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
