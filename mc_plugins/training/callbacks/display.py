"""Showing a run's progress: a bar on a terminal, a few lines elsewhere, and a line for each epoch."""

import datetime
import logging
import sys
import time

from overrides import override
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from mc_plugins.runs.metrics import Figures
from mc_plugins.training.callbacks.callback import Callback, Epoch
from mc_plugins.training.callbacks.run_state import RunState

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 120


class Display(Callback):
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    @override
    def on_start(self, run: RunState) -> None:
        if run.initial_model and run.progress.initial:
            logger.info("before training: %s", _scores(run.progress.initial))

    @override
    def on_batch(self, run: RunState, loss: float, learning_rate: float) -> None:
        progress, total = run.progress, run.steps_per_epoch
        left = datetime.timedelta(seconds=round(progress.seconds / progress.batch * (total - progress.batch)))
        status = f"{_rates(progress.loss_sum / progress.samples, progress.samples / progress.seconds)}, {left} left"
        title = run.epoch_title(progress.epoch)
        if progress.batch == total:
            self.close()
        elif sys.stderr.isatty():
            self._bar = self._bar or _started_bar(title, total)
            self._bar.update(self._bar.task_ids[0], completed=progress.batch, description=status)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._log(f"{title}: batch {progress.batch} of {total}, {status}")

    @override
    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        metrics = epoch.metrics
        parts = [_rates(metrics.training_loss, metrics.training_examples_per_second)]
        if metrics.validation:
            parts.append(_scores(metrics.validation))
        if epoch.is_best:
            parts.append("kept")
        self._log(f"{run.epoch_title(metrics.epoch)}: {', '.join(parts)}")

    @override
    def close(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _log(self, line: str) -> None:
        self._last_line = time.monotonic()
        logger.info("%s", line)


def _started_bar(title: str, total: int) -> Progress:
    columns = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}"))
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    bar.add_task("", total=total)
    bar.start()
    return bar


def _rates(loss: float, questions_per_second: float) -> str:
    return f"loss {loss:.3f}, {questions_per_second:.0f} questions/s"


def _scores(validation: Figures) -> str:
    return f"validation EM {validation.exact_match:.2f}, F1 {validation.f1:.2f}"
