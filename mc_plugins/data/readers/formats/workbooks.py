"""Excel workbooks."""

import itertools
import logging
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree

from overrides import override

from mc_plugins.data.readers.base import DatasetReader
from mc_plugins.data.readers.fields import Row, Source
from mc_plugins.data.readers.tables import HEADER_SEARCH_ROWS, TableReader, TableRow
from mc_plugins.data.readers.values import Typed, Uncomputed
from mc_plugins.errors import DataError, import_extra
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.limits import UNPACKED_SIZE

logger = logging.getLogger(__name__)


class _Extras(NamedTuple):
    """What openpyxl does not tell of a sheet that it streams, by the (row, column) of a cell."""

    last_merged_row: dict[tuple[int, int], int]
    uncomputed: dict[tuple[int, int], str]


@DatasetReader.register("xlsx")
class WorkbookReader(TableReader):
    """Every visible sheet of an Excel workbook that has the needed header. Needs the `xlsx` extra."""

    @override
    def parse(self, path: str) -> Iterator[Row]:
        openpyxl = import_extra("openpyxl", "xlsx")
        with locate(path).path.open("rb") as file:
            try:
                package = zipfile.ZipFile(file)
                UNPACKED_SIZE.check(sum(member.file_size for member in package.infolist()), path)
                with warnings.catch_warnings(action="ignore"):  # Of styles and features that it does not know.
                    workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
                sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
                usable = [sheet for sheet in sheets if self._has_header(sheet)] or sheets[:1]
                if passed := [sheet.title for sheet in sheets if sheet not in usable]:
                    logger.warning("%s: passed over sheets without the header: %s", path, ", ".join(passed))
                for sheet in usable:
                    with package.open(sheet._worksheet_path) as xml:
                        extras = _extras_of(xml)
                    yield from self.table_rows(_sheet_rows(sheet, extras), path, Source((), (), sheet.title))
            except (zipfile.BadZipFile, KeyError, SyntaxError, ValueError) as error:
                raise DataError(
                    f"{path} is not a readable .xlsx workbook ({error}); save it as .xlsx or CSV"
                ) from error

    def _has_header(self, sheet: Any) -> bool:
        rows = itertools.islice(_sheet_rows(sheet, _Extras({}, {})), HEADER_SEARCH_ROWS)
        return any(self.is_header(row.cells) for row in rows)


def _extras_of(xml: IO[bytes]) -> _Extras:
    cell_names, extras = import_extra("openpyxl.utils.cell", "xlsx"), _Extras({}, {})
    for _, element in ElementTree.iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            column, row, _, last_row = cell_names.range_boundaries(element.get("ref"))
            extras.last_merged_row[row, column] = last_row
        elif tag == "c" and element.get("t") != "str" and not element.findtext("{*}v"):
            if (formula := element.findtext("{*}f")) is not None:
                extras.uncomputed[cell_names.coordinate_to_tuple(element.get("r", "A1"))] = f"={formula}"
        elif tag == "row":
            element.clear()
    return extras


def _sheet_rows(sheet: Any, extras: _Extras) -> Iterator[TableRow]:
    """The rows that hold something, each as far as its last filled cell."""
    unescape = import_extra("openpyxl.utils.escape", "xlsx").unescape
    sheet.reset_dimensions()  # One stray format can make a sheet claim a million rows, each at its full width.
    merged: dict[int, tuple[int, str]] = {}
    for number, row in enumerate(sheet.iter_rows(), start=1):
        filled: dict[int, str] = {}
        for column, cell in enumerate(row, start=1):
            if isinstance(cell.value, str):
                filled[column] = unescape(cell.value)
            elif cell.value is not None:
                filled[column] = Typed(cell.value, cell.number_format or "General")
            elif (number, column) in extras.uncomputed:
                filled[column] = Uncomputed(extras.uncomputed[number, column])
        if not filled:
            continue
        # A passage is often merged down over its questions, and then only its top cell holds it.
        for column, text in filled.items():
            if (number, column) in extras.last_merged_row:
                merged[column] = extras.last_merged_row[number, column], text
        filled |= {column: text for column, (last, text) in merged.items() if number <= last}
        cells = [filled.get(column, "") for column in range(1, max(filled) + 1)]
        yield TableRow(number, f"sheet '{sheet.title}', row {number}", cells)
