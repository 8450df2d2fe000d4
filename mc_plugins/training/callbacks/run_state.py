"""A run as its callbacks see it."""

import dataclasses

from mc_plugins.inference.loading import LoadedModel
from mc_plugins.models import Model
from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.metrics import RunMetrics
from mc_plugins.runs.progress import Progress
from mc_plugins.runs.writer import Writer
from mc_plugins.types import Json


@dataclasses.dataclass
class RunState:
    """`initial_model` is there only while a run that starts from one has its first `on_start`.

    `writer` keeps files in order with the checkpoints. `test` becomes the `test` of the run's metrics.
    """

    spec: Json
    model: Model
    folder: RunFolder
    writer: Writer
    progress: Progress
    steps_per_epoch: int
    is_finished: bool = False
    initial_model: LoadedModel | None = None
    stop_reason: str | None = None
    validation_already_seen: dict[str, int] = dataclasses.field(default_factory=dict)
    test: Json | None = None

    @property
    def step(self) -> int:
        """How many steps have been made."""
        return self.progress.epoch * self.steps_per_epoch + self.progress.batch

    def epoch_title(self, epoch: int) -> str:
        return f"epoch {epoch} ({epoch + 1} of {self.spec['trainer']['num_epochs']})"

    def metrics(self) -> RunMetrics:
        progress, best = self.progress, self.progress.best
        return RunMetrics(
            finished=self.is_finished,
            stop_reason=self.stop_reason,
            training_epochs=progress.epoch,
            training_seconds=sum(metrics.training_seconds for metrics in progress.history),
            best_epoch=best.epoch if best else None,
            validation_already_seen=self.validation_already_seen,
            initial_validation=progress.initial,
            best_validation=best.validation if best else progress.initial,
            best_training=best.training if best else None,
            test=self.test,
        )
