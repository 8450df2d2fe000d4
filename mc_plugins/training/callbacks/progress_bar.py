"""Showing the progress of an epoch."""

import datetime
import logging
import sys
import time

from overrides import override
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.callbacks.run_state import RunState

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 120


@Callback.register("progress_bar")
class ProgressBar(Callback):
    """A bar on a terminal, and elsewhere a line every two minutes."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    @override
    def on_batch(self, run: RunState, loss: float, learning_rate: float) -> None:
        progress, total = run.progress, run.steps_per_epoch
        left = datetime.timedelta(seconds=round(progress.seconds / progress.batch * (total - progress.batch)))
        mean_loss, rate = progress.loss_sum / progress.samples, progress.samples / progress.seconds
        status = f"loss {mean_loss:.3f}, {rate:.0f} questions/s, {left} left"
        title = run.epoch_title(progress.epoch)
        if progress.batch == total:
            self.close()
            self._last_line = time.monotonic()
        elif sys.stderr.isatty():
            self._bar = self._bar or _started_bar(title, total)
            self._bar.update(self._bar.task_ids[0], completed=progress.batch, description=status)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            logger.info("%s: batch %d of %d, %s", title, progress.batch, total, status)

    @override
    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _started_bar(title: str, total: int) -> Progress:
    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    bar.add_task("", total=total)
    bar.start()
    return bar
