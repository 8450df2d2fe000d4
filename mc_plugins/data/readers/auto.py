"""Choosing a reader from how a file starts."""

import itertools
from collections.abc import Iterator

from overrides import override

from mc_plugins.data.readers.base import DatasetReader, RowReader, TextReader
from mc_plugins.data.readers.fields import Row
from mc_plugins.data.readers.formats.delimited import DelimitedReader
from mc_plugins.data.readers.formats.json_formats import JsonReader
from mc_plugins.data.readers.formats.parquet import ParquetReader
from mc_plugins.data.readers.formats.workbooks import WorkbookReader
from mc_plugins.data.readers.tables import HEADER_SEARCH_ROWS
from mc_plugins.errors import DataError
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.text_files import PARQUET_MAGIC, ZIP_MAGIC, is_file

_JSON_ENDINGS, _TABLE_ENDINGS = (".json", ".jsonl", ".ndjson"), (".csv", ".tsv")


@DatasetReader.register("auto")
class AutoReader(TextReader):
    """Picks the reader for each file by its content, so that its name need not be right and a pipe needs none."""

    @override
    def parse(self, path: str) -> Iterator[Row]:
        binary = _binary_reader(path) if is_file(path) else None
        return binary(self.names.columns).parse(path) if binary else super().parse(path)

    @override
    def parse_lines(self, lines: Iterator[str], label: str) -> Iterator[Row]:
        """The first line that starts as JSON or is a header decides. A pipe's writer may wait, so no more is read."""
        as_json = JsonReader(self.names.columns, self.encoding)
        as_table = DelimitedReader(self.names.columns, self.encoding)
        name = label.lower().removesuffix(".gz")
        reader, head = as_json if name.endswith(_JSON_ENDINGS) else as_table, []
        for line in itertools.islice(lines, HEADER_SEARCH_ROWS):
            head.append(line)
            if line.lstrip().startswith('{"' if name.endswith(_TABLE_ENDINGS) else ("{", "[")):
                reader = as_json
                break
            if as_table.dialect_of(line):
                reader = as_table
                break
        return reader.parse_lines(itertools.chain(head, lines), label)


def _binary_reader(location: str) -> type[RowReader] | None:
    path = locate(location).path
    with path.open("rb") as file:
        magic = file.read(len(ZIP_MAGIC))
    if magic == PARQUET_MAGIC:
        return ParquetReader
    if magic == ZIP_MAGIC and path.suffix.lower() != ".zip":
        if path.suffix.lower() in (".ods", ".docx", ".odt", ".numbers"):
            raise DataError(f"{location}: this format is not read; save it as .xlsx, CSV or JSON lines")
        return WorkbookReader
    return None
