"""Stopping when validation no longer improves."""

from overrides import override

from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.callbacks.run_state import RunState


class EarlyStopping(Callback):
    def __init__(self, patience: int) -> None:
        self._patience = patience

    @override
    def reason_to_stop(self, run: RunState) -> str | None:
        epochs = run.progress.epochs_since_best
        return f"no better validation F1 in {epochs} epochs" if epochs >= self._patience else None
