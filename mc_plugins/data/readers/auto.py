"""Choosing a reader from a file's name and first character."""

from collections.abc import Iterator

from overrides import override

from mc_plugins.data.readers.base import DatasetReader, RowReader
from mc_plugins.data.readers.fields import Row
from mc_plugins.data.readers.json_formats import JsonReader
from mc_plugins.data.readers.tables import DelimitedReader
from mc_plugins.data.readers.workbooks import WorkbookReader
from mc_plugins.data.text_files import is_file, open_text
from mc_plugins.errors import DataError


@DatasetReader.register("auto")
class AutoReader(RowReader):
    """Picks the reader for each file: by its ending if that is known, or else by whether it starts as JSON."""

    @override
    def rows(self, path: str) -> Iterator[Row]:
        return _reader_for(path)(self.names.columns).rows(path)


def _reader_for(path: str) -> type[RowReader]:
    name = path.lower().removesuffix(".gz")
    if name.endswith((".xlsx", ".xlsm")):
        return WorkbookReader
    if name.endswith((".xls", ".ods", ".parquet", ".arrow")):
        raise DataError(f"{path}: this format is not read; save it as .xlsx, CSV or JSON lines")
    if name.endswith((".csv", ".tsv")):
        return DelimitedReader
    # A pipe can be read only once, so it cannot be looked at first.
    if name.endswith((".json", ".jsonl", ".ndjson")) or not is_file(path):
        return JsonReader
    with open_text(path) as file:
        return JsonReader if file.read(4096).lstrip().startswith(("{", "[")) else DelimitedReader
