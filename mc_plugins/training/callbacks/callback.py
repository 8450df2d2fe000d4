"""The contract of a callback."""

from typing import NamedTuple

from mc_plugins.config import Registrable
from mc_plugins.runs.metrics import EpochMetrics
from mc_plugins.scoring.settings import Decoding
from mc_plugins.training.callbacks.run_state import RunState
from mc_plugins.training.stateful import Stateful
from mc_plugins.types import Span


class Epoch(NamedTuple):
    """A validated epoch, with the decoding that was fitted to it and its answers to the validation questions."""

    metrics: EpochMetrics
    is_best: bool
    decoding: Decoding
    spans: list[Span]


class Callback(Registrable, Stateful):
    """Runs in the first worker alone, so it must not change the model.

    After a kill, the calls since the last checkpoint are made again, from the state that was saved in it.
    """

    needs_validation = False

    def on_start(self, run: RunState) -> None:
        """Each time a process takes up the run, a resumed one too."""

    def on_batch(self, run: RunState, loss: float, learning_rate: float) -> None:
        """After each step on a CPU. A GPU is not waited for so often: every twentieth step, and an epoch's last."""

    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        """After validation, while the model holds the weights that were validated."""

    def reason_to_stop(self, run: RunState) -> str | None:
        """Asked at the start and after each epoch. A reason finishes the run, and is recorded in its metrics."""
        return None

    def on_end(self, run: RunState) -> None:
        """When the run has finished, or its time is up."""

    def close(self) -> None:
        """When the process leaves the run, after an error too."""
