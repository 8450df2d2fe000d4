"""Writing tables in which text stays text: no spreadsheet runs a cell of them as a formula."""

import csv
import datetime
import io
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mc_plugins.data.readers.tables import FORMULA_START
from mc_plugins.data.readers.values import Typed, is_missing
from mc_plugins.errors import DataError, import_extra
from mc_plugins.sources.files import replacing, write_bytes
from mc_plugins.sources.text_files import SURROGATE

type Sheets = dict[str, list[list[Any]]]

_PLAIN_NUMBER = re.compile(r"-[$£€]?\d[\d,]*(\.\d+)?%?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CELL_CHARACTERS, _SHEET_ROWS = 32_767, 1_048_576
_WIDEST_COLUMN = 45


def guarded(text: str) -> str:
    """The text for a cell of a CSV file: behind an apostrophe if it would run. A negative number is no formula."""
    would_run = re.match(FORMULA_START, text.lstrip("'")) and not _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if would_run else text


def write_delimited(path: Path, rows: Sequence[Sequence[Any]], separator: str) -> None:
    buffer = io.StringIO()
    cells = ([guarded(cell) if isinstance(cell, str) else cell for cell in map(_flat, row)] for row in rows)
    csv.writer(buffer, delimiter=separator).writerows(cells)
    text = SURROGATE.sub("\ufffd", buffer.getvalue())
    # Without a BOM, Excel takes UTF-8 for the local code page.
    write_bytes(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))


def check_fits_workbook(cells: Sequence[Any], where: str) -> None:
    if any(isinstance(cell, str) and len(_escaped(cell)) > _CELL_CHARACTERS for cell in map(_flat, cells)):
        raise DataError(f"{where}: a workbook's cell holds at most {_CELL_CHARACTERS:,} characters; write a .csv file")


def write_workbook(path: Path, sheets: Sheets, fit_columns: bool = False) -> None:
    """With `fit_columns`, each column is as wide as its text, within reason, and the first row stays in view."""
    if any(len(rows) > _SHEET_ROWS for rows in sheets.values()):
        raise DataError(f"a workbook's sheet holds at most {_SHEET_ROWS:,} rows; write a .csv file")
    workbook = import_extra("openpyxl", "xlsx").Workbook(write_only=True)
    new_cell = import_extra("openpyxl.cell", "xlsx").WriteOnlyCell

    def cell_of(value: Any) -> Any:
        if isinstance(value, Typed):
            cell = new_cell(sheet, value.value)
            cell.number_format = value.layout
            return cell
        if not isinstance(value, str) or not value:
            return None if value == "" else value
        cell = new_cell(sheet, _escaped(value))
        cell.data_type = "s"
        return cell

    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        if fit_columns:
            letter_of = import_extra("openpyxl.utils", "xlsx").get_column_letter
            sheet.freeze_panes = "A2"
            for number, column in enumerate(zip(*rows, strict=True), start=1):
                longest = max(len(str(cell or "")) for cell in column)
                sheet.column_dimensions[letter_of(number)].width = min(longest + 2, _WIDEST_COLUMN)
        for row in rows:
            sheet.append([cell_of(_flat(value)) for value in row])
    with replacing(path) as file:
        workbook.save(file)


def _flat(value: Any) -> Any:
    """A value that a cell can hold exactly. Lists and objects become JSON, and long whole numbers text."""
    if is_missing(value):
        return None
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    is_exact = isinstance(value, str | float) or (isinstance(value, int) and abs(value) < 10**15)
    is_local_moment = isinstance(value, datetime.date) and getattr(value, "tzinfo", None) is None
    return value if is_exact or is_local_moment else str(value)


def _escaped(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", SURROGATE.sub("\ufffd", text))
