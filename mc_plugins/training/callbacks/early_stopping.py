"""Stopping when validation no longer improves."""

from overrides import override
from pydantic import PositiveInt

from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.callbacks.run_state import RunState


@Callback.register("early_stopping")
class EarlyStopping(Callback):
    """Finishes the run after that many epochs without a better validation score. `trainer.patience` is short for it."""

    needs_validation = True

    def __init__(self, patience: PositiveInt) -> None:
        self._patience = patience

    @override
    def reason_to_stop(self, run: RunState) -> str | None:
        epochs = run.progress.epochs_since_best
        return f"no better validation score in {epochs} epochs" if epochs >= self._patience else None
