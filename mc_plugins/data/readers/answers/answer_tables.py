"""The table that `predict` writes: each row of the input in its place, with its answer beside it."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mc_plugins.data.readers.answers.table_files import Sheets, check_fits_workbook, write_delimited, write_workbook
from mc_plugins.data.readers.fields import Row, Source
from mc_plugins.data.readers.tables import PREDICTED_ANSWER
from mc_plugins.errors import DataError, import_extra
from mc_plugins.types import Json

TABLE_ENDINGS = (".csv", ".tsv", ".xlsx")
_ONLY_SHEET = "Answers"


class AnswerTable:
    """Collects rows, since a later one may add a column. `has_gaps`: the rows of a shard, which close up."""

    def __init__(self, path: Path, top_k: int, has_gaps: bool, is_from_index: bool = False) -> None:
        self._place = ("file", "page", "line", "sentence") if is_from_index else ("start", "end")
        self._path = path
        self._is_workbook = path.suffix.lower() == ".xlsx"
        self._top_k = top_k
        self._has_gaps = has_gaps
        self._sheets: dict[str | None, list[tuple[Source, Json | None]]] = {}
        if self._is_workbook:
            import_extra("openpyxl", "xlsx")

    def add(self, row: Row, result: Json | None) -> None:
        """`result` is the row's line of JSON output, or None for a title or a header."""
        if self._is_workbook:
            check_fits_workbook(row.source.cells, row.where)
        elif row.source.sheet not in self._sheets and self._sheets:
            first, _ = next(iter(self._sheets.values()))[0]
            if list(first.columns) != list(row.source.columns):
                raise DataError(
                    f"the sheets '{first.sheet}' and '{row.source.sheet}' have different columns; write .xlsx"
                )
        if row.source.row == 1 and "".join(row.source.cells) in ("sep=", "sep=,", "sep=;"):
            return  # Excel's note of the input's separator.
        self._sheets.setdefault(row.source.sheet, []).append((row.source, result and self._added(result)))

    def write(self) -> None:
        sheets: Sheets = {name or _ONLY_SHEET: list(self._laid_out(rows)) for name, rows in self._sheets.items()}
        if self._is_workbook:
            write_workbook(self._path, sheets or {_ONLY_SHEET: []})
            return
        # Where a spreadsheet wrote semicolons, it expects them too.
        has_semicolons = any(rows[0][0].separator == ";" for rows in self._sheets.values())
        separator = "\t" if self._path.suffix.lower() == ".tsv" else ";" if has_semicolons else ","
        write_delimited(self._path, list(itertools.chain(*sheets.values())), separator)

    def _added(self, result: Json) -> Json:
        cells = {PREDICTED_ANSWER: result.get("answer")} | {
            key: result.get(key) for key in ("score", "found", *self._place)
        }
        for rank in range(2, self._top_k + 1):
            span: Json = next(iter(result.get("answers", [])[rank - 1 :]), {})
            cells |= {f"{PREDICTED_ANSWER}_{rank}": span.get("answer"), f"score_{rank}": span.get("score")}
        cells |= {key: result.get(key) for key in ("record", "error")}
        return cells | {key: result[key] for key in result.keys() & {"context_index"}}

    def _laid_out(self, rows: Sequence[tuple[Source, Json | None]]) -> Iterator[list[Any]]:
        added = list(dict.fromkeys(name for _, cells in rows for name in cells or ())) or list(self._added({}))
        if rows[0][0].row is None:  # Records with named fields, whose header is all of their names.
            columns = list(dict.fromkeys(name for source, _ in rows for name in source.columns))
            yield [*columns, *_free_names(added, columns)]
            for source, cells in rows:
                record = dict(zip(source.columns, source.cells, strict=True))
                yield [*map(record.get, columns), *map((cells or {}).get, added)]
            return
        width, last = max(len(source.cells) for source, _ in rows), 0
        for source, cells in rows:
            number = source.row or 0
            if not self._has_gaps:
                yield from [[None] * (width + len(added))] * (number - last - 1)
            own = [*source.cells, *[None] * (width - len(source.cells))]
            is_header = cells is None and list(source.cells) == list(source.columns)
            yield [*own, *(_free_names(added, source.columns) if is_header else map((cells or {}).get, added))]
            last = number


def _free_names(added: Sequence[str], taken: Sequence[str]) -> list[str]:
    """A column of the input keeps its name, and ours becomes `score (2)`."""
    return [next(name for name in _names_for(each) if name not in taken) for each in added]


def _names_for(column: str) -> Iterator[str]:
    return itertools.chain([column], (f"{column} ({copy})" for copy in itertools.count(2)))


def added_cells(source: Source) -> Json | None:
    """The answer and error of a row that `AnswerTable` wrote, or None if the table is another."""
    cells, found = dict(itertools.zip_longest(source.columns, source.cells, fillvalue="")), {}
    for column in (PREDICTED_ANSWER, "error"):
        names = list(itertools.takewhile(cells.__contains__, _names_for(column)))
        if not names:
            return None
        found[column] = cells[names[-1]]
    return found
