"""Writing a run's checkpoints and its `metrics.json`. Only the first worker does."""

import time

from mc_plugins.backends.torch_weights import as_arrays
from mc_plugins.errors import DivergedError
from mc_plugins.runs.checkpoints import Checkpoint, save_checkpoint
from mc_plugins.runs.names import METRICS
from mc_plugins.sources.files import write_json
from mc_plugins.training.callbacks import RunState
from mc_plugins.training.callbacks.calling import Callbacks
from mc_plugins.training.learner import Learner


class Saver:
    def __init__(self, run: RunState, learner: Learner, callbacks: Callbacks) -> None:
        self._run = run
        self._learner = learner
        self._callbacks = callbacks
        self._settings = learner.experiment.trainer
        self._saved_at = time.monotonic()

    @property
    def is_checkpoint_due(self) -> bool:
        return time.monotonic() - self._saved_at >= 60 * self._settings.checkpoint_minutes

    def save_checkpoint(self) -> None:
        run, learner = self._run, self._learner
        if not learner.is_finite():
            raise DivergedError("the weights are not finite", run.step)
        if learner.workers.is_first:
            files = learner.experiment.featurizer.files()
            checkpoint = Checkpoint(run.progress, self._callbacks.states(), files, as_arrays(learner.state()))
            run.writer.write(save_checkpoint, run.folder.path, checkpoint.to_bytes(), self._settings.keep_checkpoints)
        self._saved_at = time.monotonic()

    def save_metrics(self) -> None:
        if self._learner.workers.is_first:
            self._run.writer.write(write_json, self._run.folder.path / METRICS, self._run.metrics().to_json())
