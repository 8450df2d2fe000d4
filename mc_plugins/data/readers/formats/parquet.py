"""Parquet, as Hugging Face `datasets` and pandas write it."""

from collections.abc import Iterator
from typing import Any

from overrides import override

from mc_plugins.data.readers.base import DatasetReader, RowReader
from mc_plugins.data.readers.fields import Row
from mc_plugins.data.readers.values import is_missing
from mc_plugins.errors import DataError, import_extra
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.limits import UNPACKED_SIZE

_ROWS_AT_A_TIME = 1024


@DatasetReader.register("parquet", yields=True)
class ParquetReader(RowReader):
    """One question to a row, with the fields of a JSON record. Needs the `parquet` extra."""

    @override
    def parse(self, path: str) -> Iterator[Row]:
        arrow, parquet = (import_extra(module, "parquet") for module in ("pyarrow", "pyarrow.parquet"))
        with locate(path).path.open("rb") as file:
            try:
                table = parquet.ParquetFile(file)
                groups = map(table.metadata.row_group, range(table.num_row_groups))
                UNPACKED_SIZE.check(sum(group.total_byte_size for group in groups), path)
                records = (record for batch in table.iter_batches(_ROWS_AT_A_TIME) for record in batch.to_pylist())
                for number, record in enumerate(records, start=1):
                    row = self.names.row(f"row {number}", record)
                    yield row._replace(fields=row.fields | {"id": _as_json(row.fields.get("id"))})
            except (arrow.ArrowException, OSError) as error:
                raise DataError(f"{path} is not a readable Parquet file ({error})") from error


def _as_json(identity: Any) -> Any:
    if is_missing(identity):
        return None
    return identity if isinstance(identity, str | int | float) else str(identity)
