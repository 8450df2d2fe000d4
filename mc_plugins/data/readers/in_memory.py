"""Records that a program holds: dicts, examples, or the rows of a pandas table."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from overrides import override

from mc_plugins.data.readers.base import RowReader
from mc_plugins.data.readers.fields import Row
from mc_plugins.data.readers.values import is_missing
from mc_plugins.errors import DataError
from mc_plugins.types import Example

LABEL = "the records"
_MISSING_IN_PANDAS = ("NAType", "NaTType")


class InMemoryReader(RowReader):
    def __init__(self, records: Iterable[Any]) -> None:
        super().__init__()
        if isinstance(records, str | bytes | dict):
            raise DataError("give a list of records, each with a 'question' and a 'context'")
        # Iterating over a table of pandas would give the names of its columns.
        self._records = (row for _, row in records.iterrows()) if hasattr(records, "iterrows") else records

    @override
    def parse(self, path: str) -> Iterator[Row]:
        for number, record in enumerate(self._records, start=1):
            yield self.names.row(f"record {number}", plain_record(record))


def plain_record(record: Any) -> Any:
    """A record as JSON would have it. What pandas leaves for an empty cell is left out."""
    if isinstance(record, Example):
        answers = record.answers and [{"text": text, "answer_start": start} for text, start in record.answers]
        record = {key: getattr(record, key) for key in ("id", "question", "context", "title")} | {"answers": answers}
    if not hasattr(record, "items"):
        return record
    return {
        key: _plain(value)
        for key, value in record.items()
        if not is_missing(value) and type(value).__name__ not in _MISSING_IN_PANDAS
    }


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
