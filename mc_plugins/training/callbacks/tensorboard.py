"""Scalars for TensorBoard."""

import contextlib
import io
import os
from collections.abc import Mapping

from overrides import override
from pydantic import PositiveInt
from tensorboardX import SummaryWriter
from tensorboardX.record_writer import register_writer_factory

from mc_plugins.runs.names import EVENTS, EVENTS_ENDING
from mc_plugins.training.callbacks.callback import Callback, Epoch
from mc_plugins.training.callbacks.run_state import RunState

_SCHEME = "mcrun"


class _EventFile:
    """A failed write would kill the writer's thread and hang the run. The next checkpoint reports a full disk."""

    def __init__(self, path: str) -> None:
        self._file = io.FileIO(path, "w")

    def write(self, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._file.write(data)

    def flush(self) -> None:
        """Nothing is buffered."""

    def close(self) -> None:
        self._file.close()


class _EventFiles:
    """How tensorboardX opens a path that starts with our scheme."""

    def directory_check(self, path: str) -> None:
        os.makedirs(path.removeprefix(f"{_SCHEME}:"), exist_ok=True)

    def open(self, path: str) -> _EventFile:
        return _EventFile(path.removeprefix(f"{_SCHEME}:"))


register_writer_factory(_SCHEME, _EventFiles())


@Callback.register("tensorboard")
class TensorBoard(Callback):
    """Writes each epoch's metrics into the run's `tensorboard/`, and the loss and the rate every `interval` steps."""

    def __init__(self, interval: PositiveInt = 20) -> None:
        self._interval = interval
        self._writer: SummaryWriter | None = None

    @override
    def on_start(self, run: RunState) -> None:
        self._writer = SummaryWriter(
            f"{_SCHEME}:{run.folder.path / EVENTS}",
            purge_step=run.step + 1,  # What an earlier process wrote past its last checkpoint is void.
            filename_suffix=f".{os.getpid()}{EVENTS_ENDING}",
        )

    @override
    def on_batch(self, run: RunState, loss: float, learning_rate: float) -> None:
        if run.progress.batch % self._interval == 0:
            self._add(run.step, {"step/loss": loss, "step/learning_rate": learning_rate})

    @override
    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        self._add(run.step, {f"epoch/{key}": value for key, value in epoch.metrics.numbers().items()})

    @override
    def close(self) -> None:
        if self._writer:
            self._writer.close()

    def _add(self, step: int, scalars: Mapping[str, float]) -> None:
        assert self._writer
        for tag, value in scalars.items():
            self._writer.add_scalar(tag, value, step)
