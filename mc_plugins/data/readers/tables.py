"""Tables: what their header and rows mean."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mc_plugins.data.readers.base import RowReader
from mc_plugins.data.readers.fields import NAMES, Field, Row, Source
from mc_plugins.data.readers.values import unpacked
from mc_plugins.errors import DataError
from mc_plugins.types import Json

HEADER_SEARCH_ROWS = 50
PREDICTED_ANSWER = "predicted_answer"
"""The column that marks a table as one that `predict` wrote."""

FORMULA_START = r"\s*[=+\-@]|[\t\r]"
"""What makes a spreadsheet run a cell of a text table. An apostrophe before it keeps the cell text."""

_GUARD = re.compile(f"^'(?='*(?:{FORMULA_START}))")
_RULE = re.compile(r"\s*(:?-{3,}:?)?\s*")  # The line under a header in Markdown.
_NEEDED: tuple[Field, ...] = ("question", "context")


def unguarded(cell: str) -> str:
    return _GUARD.sub("", cell)


class TableRow(NamedTuple):
    """`number` counts rows from 1, empty ones too."""

    number: int
    where: str
    cells: Sequence[str]
    problem: str | None = None


class TableReader(RowReader):
    """A header, perhaps under a title, and one question to a row. An empty answer marks it unanswerable."""

    def is_header(self, cells: Sequence[str]) -> bool:
        fields = self.names.fields_of(cells)
        return "question" in fields and ("context" in fields or "contexts" in fields or not self.names.needs_context)

    def table_rows(self, table: Iterator[TableRow], label: str, template: Source) -> Iterator[Row]:
        """The rows that hold something. `template` has what all of their sources share."""
        above: list[TableRow] = []
        for top in itertools.islice(table, HEADER_SEARCH_ROWS):
            above.append(top)
            if self.is_header(top.cells):
                break
        else:
            raise self._no_header(above, label)
        header, columns = top.cells, self._columns(top.cells, label)
        template = template._replace(columns=header)
        is_guarded = PREDICTED_ANSWER in header and template.sheet is None
        for number, where, cells, problem in itertools.chain(above, table):
            if is_guarded:
                cells = [unguarded(cell) for cell in cells]
            source = template._replace(cells=cells, row=number)
            if not problem and not any(cell.strip() for cell in cells):
                continue
            is_rule = all(_RULE.fullmatch(cell) for cell in cells)
            if number <= top.number or list(cells) == list(header) or (is_rule and not problem):
                yield Row(where, {}, source=source, is_record=False)
                continue
            fields: Json = {field: cells[index] if index < len(cells) else "" for field, index in columns.items()}
            if any(cell.strip() for cell in cells[len(header) :]) and template.sheet is None:
                problem = (
                    problem
                    or f"{len(cells)} cells under a header of {len(header)}; quote text that holds the separator"
                )
            fields["id"] = fields.get("id", "").strip() or None
            passages = unpacked(fields.get("context"))
            if isinstance(passages, list) and len(passages) > 1 and all(isinstance(each, str) for each in passages):
                problem = problem or "'context' holds a list of passages; name that column 'contexts'"
            if "contexts" in fields and "context" in fields:  # Each row fills one of the two.
                del fields["context" if fields["contexts"].strip() else "contexts"]
            yield Row(where, fields, problem, source)

    def _no_header(self, rows: Sequence[TableRow], label: str) -> DataError:
        if problem := next((row.problem for row in rows[:1] if row.problem), None):
            return DataError(f"{label}, {rows[0].where}: {problem}")
        widest = max(([cell for cell in row.cells if cell.strip()] for row in rows), key=len, default=[])
        if "question" in self.names.fields_of(widest):
            return self._ambiguous(label, "there is no column of passages (to ask documents, pass --index)", widest)
        return self._ambiguous(label, "found no header row", widest)

    def _columns(self, header: Sequence[str], label: str) -> dict[Field, int]:
        columns: dict[Field, int] = {}
        for index, (name, field) in enumerate(zip(header, self.names.fields_of(header), strict=True)):
            if field in columns and field != "id":
                raise self._ambiguous(
                    label, f"both '{header[columns[field]]}' and '{name}' could be the {field}", header
                )
            if field:
                columns.setdefault(field, index)
        if absent := [name for field, name in self.names.columns.items() if name and field not in columns]:
            raise self._ambiguous(label, f"there is no column '{absent[0]}'", header)
        return columns

    def _ambiguous(self, label: str, problem: str, found: Sequence[str]) -> DataError:
        question, context, answer = (self.names.columns.get(field) or NAMES[field][0] for field in (*_NEEDED, "answer"))
        needed = f"'{question}', '{context}'" if self.names.needs_context else f"'{question}'"
        return DataError(
            f"{label}: {problem}. Found the columns: {', '.join(repr(cell[:30]) for cell in found[:20]) or 'none'}. "
            f"Needs {needed} and, to train or score, '{answer.removesuffix('s')}'. Rename them, or "
            "map them: -o \"{dataset_reader: {columns: {question: 'NAME', context: 'NAME', answer: 'NAME'}}}\""
        )
