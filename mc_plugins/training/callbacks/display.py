"""Showing a run's progress: a bar on a terminal, a few lines elsewhere, and TensorBoard events."""

import datetime
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 120


@contextmanager
def epoch_display(title: str, total: int, first: int, shown: bool) -> Iterator[Callable[[int, float, float], None]]:
    """Yields a function that takes the batches done, the mean loss and the questions a second."""
    began = last_line = time.monotonic()
    on_terminal = shown and sys.stderr.isatty()
    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not on_terminal) as bar:
        task = bar.add_task("", total=total, completed=first)

        def show(done: int, loss: float, rate: float) -> None:
            nonlocal last_line
            now = time.monotonic()
            left = datetime.timedelta(seconds=round((now - began) / (done - first) * (total - done)))
            status = f"loss {loss:.3f}, {rate:.0f} questions/s, {left} left"
            bar.update(task, completed=done, description=status)
            if shown and not on_terminal and now - last_line > _SECONDS_BETWEEN_LINES:
                last_line = now
                logger.info("%s: batch %d of %d, %s", title, done, total, status)

        yield show


class Events:
    """Writes scalars as they come. Those that an earlier process wrote past `step` are marked as void."""

    def __init__(self, folder: Path, step: int) -> None:
        folder.mkdir(exist_ok=True)
        self._writer = RecordWriter(str(folder.resolve() / f"events.out.tfevents.{time.time():.0f}.{os.getpid()}"))
        self._write(Event(file_version="brain.Event:2"))
        self._write(Event(step=step + 1, session_log=SessionLog(status=SessionLog.START)))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [{"tag": tag, "simple_value": value} for tag, value in scalars.items()]
        self._write(Event(step=step, summary={"value": values}))

    def close(self) -> None:
        self._writer.close()

    def _write(self, event: Event) -> None:
        event.wall_time = time.time()
        self._writer.write(event.SerializeToString())
        self._writer.flush()
