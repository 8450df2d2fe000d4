"""Excel workbooks."""

import datetime
import itertools
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from overrides import override

from mc_plugins.data.downloads import locate
from mc_plugins.data.readers.base import DatasetReader
from mc_plugins.data.readers.fields import Row
from mc_plugins.data.readers.tables import HEADER_SEARCH_ROWS, TableReader
from mc_plugins.errors import DataError, import_extra
from mc_plugins.limits import UNPACKED_SIZE

logger = logging.getLogger(__name__)


@DatasetReader.register("xlsx")
class WorkbookReader(TableReader):
    """Every visible sheet of an Excel workbook that has the needed header. Needs the `xlsx` extra."""

    @override
    def rows(self, path: str) -> Iterator[Row]:
        openpyxl = import_extra("openpyxl", "xlsx")
        with locate(path).path.open("rb") as file:
            try:
                UNPACKED_SIZE.check(sum(member.file_size for member in zipfile.ZipFile(file).infolist()), path)
                workbook = openpyxl.load_workbook(file, data_only=True)
                sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
                usable = [sheet for sheet in sheets if self._has_header(sheet)] or sheets[:1]
                if passed := [sheet.title for sheet in sheets if sheet not in usable]:
                    logger.warning("%s: passed over sheets without the header: %s", path, ", ".join(passed))
                for sheet in usable:
                    yield from self.table_rows(_sheet_cells(sheet), path)
            except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
                raise DataError(
                    f"{path} is not a readable .xlsx workbook ({error}); save it as .xlsx or CSV"
                ) from error

    def _has_header(self, sheet: Any) -> bool:
        return any(self.is_header(cells) for _, cells in itertools.islice(_sheet_cells(sheet), HEADER_SEARCH_ROWS))


def _sheet_cells(sheet: Any) -> Iterator[tuple[str, Sequence[str]]]:
    # A passage is often merged down over its questions, and then only its top cell holds it.
    tops = {
        (row, merged.min_col): sheet.cell(merged.min_row, merged.min_col)
        for merged in sheet.merged_cells.ranges
        for row in range(merged.min_row, merged.max_row + 1)
    }
    for number, row in enumerate(sheet.iter_rows(), start=1):
        yield f"sheet '{sheet.title}', row {number}", [_shown(tops.get((number, cell.column), cell)) for cell in row]


def _shown(cell: Any) -> str:
    """A cell as Excel shows it: what was typed as `007`, `25%` or `4 May 1987` is stored as a number."""
    value, layout = cell.value, (cell.number_format or "General").split(";")[0]
    if isinstance(value, datetime.date):
        return _shown_date(value, layout)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).replace("_x000D_", "\r")
    layout = re.sub(r'\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|["\\]', lambda match: match[1] or "", layout)
    parts = re.fullmatch(r"([^#0]*)([#,]*)(0*)(?:\.(0+))?([^#0]*)", layout)
    if parts is None or not parts[3]:
        return f"{value:.15g}"
    before, grouping, digits, decimals, after = parts.groups("")
    number = f"{value * (100 if '%' in after else 1):{',' if ',' in grouping else ''}.{len(decimals)}f}"
    return f"{before}{number.zfill(len(digits))}{after}".strip()


def _shown_date(value: datetime.date, layout: str) -> str:
    codes = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "dddd": "%A", "ddd": "%a", "dd": "%d"}
    parts = {code: value.strftime(field) for code, field in codes.items()} | {"m": value.month, "d": value.day}
    layout = re.sub(r'\[[^\]]*\]|["\\]|\s*h.*', "", layout.lower())
    return re.sub(r"y+|m+|d+", lambda match: str(parts.get(match[0], match[0])), layout)
