"""Cutting a stream of rows into chunks that are large enough to batch well and small enough to hold."""

import queue
import threading
from collections.abc import Iterable, Iterator

from mc_plugins.data.readers.fields import Row

_MAX_ROWS = 2048
_MAX_CHARACTERS = 4_000_000
_PATIENCE_SECONDS = 0.05


def chunks(rows: Iterable[Row | None]) -> Iterator[list[Row]]:
    """A None among the rows ends the chunk at hand."""
    chunk: list[Row] = []
    characters = 0
    for row in rows:
        if row is not None:
            chunk.append(row)
            characters += _size(row.fields.get("context")) + _size(row.fields.get("contexts"))
        if chunk and (row is None or len(chunk) >= _MAX_ROWS or characters >= _MAX_CHARACTERS):
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def with_pauses(rows: Iterable[Row]) -> Iterator[Row | None]:
    """The rows of a pipe, with a None whenever it falls silent: its writer may be waiting for the answers."""
    arrived: queue.Queue[Row | BaseException] = queue.Queue(maxsize=64)

    def read() -> None:
        try:
            for row in rows:
                arrived.put(row)
            arrived.put(StopIteration())
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        try:
            item = arrived.get(timeout=_PATIENCE_SECONDS)
        except queue.Empty:
            yield None
            item = arrived.get()
        if isinstance(item, StopIteration):
            return
        if isinstance(item, BaseException):
            raise item
        yield item


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    return len(value) if isinstance(value, str) else 0
