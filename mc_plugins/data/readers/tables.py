"""Tables: what their header and rows mean, and those that are text."""

import ast
import csv
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from overrides import override

from mc_plugins.data.readers.base import DatasetReader, RowReader
from mc_plugins.data.readers.fields import NAMES, Field, Row
from mc_plugins.data.text_files import label_of, open_text
from mc_plugins.errors import DataError
from mc_plugins.limits import RECORD_SIZE
from mc_plugins.types import Json

logger = logging.getLogger(__name__)

HEADER_SEARCH_ROWS = 50
_SEPARATORS = ",;\t|"
_NEEDED: tuple[Field, ...] = ("question", "context")


class TableReader(RowReader):
    """A header, perhaps under a title, and one question to a row. An empty answer marks it unanswerable."""

    def is_header(self, cells: Iterable[str]) -> bool:
        return {self.names.field_of(cell) for cell in cells}.issuperset(_NEEDED)

    def table_rows(self, table: Iterator[tuple[str, Sequence[str]]], label: str) -> Iterator[Row]:
        """The records of a table, whose rows come with their places."""
        widest: list[str] = []
        for _, header in itertools.islice(table, HEADER_SEARCH_ROWS):
            if self.is_header(header):
                break
            widest = max(widest, [cell for cell in header if cell.strip()], key=len)
        else:
            raise self._ambiguous(label, "found no header row", widest)
        columns = self._columns(header, label)
        unanswered = 0
        for where, cells in table:
            if not any(cell.strip() for cell in cells) or list(cells) == list(header):
                continue
            fields: Json = {field: cells[index] if index < len(cells) else "" for field, index in columns.items()}
            fields["id"] = fields.get("id", "").strip() or None
            problem = None
            if any(cell.strip() for cell in cells[len(header) :]):
                problem = f"{len(cells)} cells under a header of {len(header)}; quote text that holds the separator"
            if "answer" in fields:
                is_asked = all(fields[field].strip() for field in _NEEDED)
                unanswered += is_asked and not fields["answer"].strip() and "is_impossible" not in fields
                fields["answer"] = _answer_cell(fields["answer"], fields["context"])
            yield Row(where, fields, problem, header)
        if unanswered:
            logger.warning("%s: %d rows have an empty answer, and count as unanswerable", label, unanswered)

    def _columns(self, header: Sequence[str], label: str) -> dict[Field, int]:
        columns: dict[Field, int] = {}
        for index, name in enumerate(header):
            field = self.names.field_of(name)
            if field in columns and field != "id":
                raise self._ambiguous(
                    label, f"both '{header[columns[field]]}' and '{name}' could be the {field}", header
                )
            if field:
                columns.setdefault(field, index)
        if absent := [name for field, name in self.names.columns.items() if field not in columns]:
            raise self._ambiguous(label, f"there is no column '{absent[0]}'", header)
        return columns

    def _ambiguous(self, label: str, problem: str, found: Sequence[str]) -> DataError:
        question, context, answer = (self.names.columns.get(field, NAMES[field][0]) for field in (*_NEEDED, "answer"))
        return DataError(
            f"{label}: {problem}. Found the columns: {', '.join(repr(cell[:30]) for cell in found[:20]) or 'none'}. "
            f"Needs '{question}', '{context}' and, to train or score, '{answer.removesuffix('s')}'. Rename them, or "
            "map them: -o \"{dataset_reader: {columns: {question: 'NAME', context: 'NAME', answer: 'NAME'}}}\""
        )


def _answer_cell(cell: str, context: str) -> Any:
    """The text as typed, unless it is a list or object of answers as pandas and `datasets` export them."""
    if not re.match(r"""\s*(\[\s*["'{\]]|\{\s*["'])""", cell) or cell.strip() in context:
        return cell
    try:
        return ast.literal_eval(re.sub(r"array\((\[.*?\])(?:,\s*dtype=[^)]*)?\)", r"\1", cell.strip(), flags=re.DOTALL))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return cell


@DatasetReader.register("tsv")
@DatasetReader.register("csv")
class DelimitedReader(TableReader):
    """A text table. The separator (comma, semicolon, tab or bar) is the one that makes a header."""

    @override
    def rows(self, path: str) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), min(RECORD_SIZE.value, 2**31 - 1)))
        with open_text(path) as file:
            lines = iter(lambda: file.readline(RECORD_SIZE.value + 1), "")
            head = list(itertools.islice(lines, HEADER_SEARCH_ROWS))
            if any(line.strip() for line in head):
                table = self._cells(itertools.chain(head, lines), *self._dialect(head), label_of(path))
                yield from self.table_rows(table, label_of(path))

    def _dialect(self, head: list[str]) -> tuple[str, bool]:
        """The separator, and whether a space follows it. Otherwise a leading space is part of the text."""
        for line in head:
            for separator in _SEPARATORS:
                if self.is_header(line.split(separator)):
                    return separator, line.count(separator + " ") == line.count(separator)
        return max(_SEPARATORS, key=next(line for line in head if line.strip()).count), False

    def _cells(
        self, lines: Iterator[str], separator: str, is_spaced: bool, label: str
    ) -> Iterator[tuple[str, Sequence[str]]]:
        number = 1
        for line in lines:
            where, used = f"line {number}", [line]
            RECORD_SIZE.check(len(line), f"{label}, {where}")
            try:
                source = itertools.chain([line], _noting(lines, used))
                cells = next(csv.reader(source, delimiter=separator, strict=True, skipinitialspace=is_spaced))
            except csv.Error as error:
                if "field limit" in str(error):
                    RECORD_SIZE.check(RECORD_SIZE.value + 1, f"{label}, {where}")
                # Tab-separated files are often written with no quoting, so a cell may start with a quotation.
                if separator != "\t" or len(used) > 1:
                    raise DataError(f"{label}, {where}: a quoted cell is not closed properly ({error})") from error
                cells = line.rstrip("\r\n").split(separator)
            yield where, cells
            number += len(used)


def _noting(lines: Iterator[str], used: list[str]) -> Iterator[str]:
    for line in lines:
        used.append(line)
        yield line
