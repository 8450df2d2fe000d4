"""Where a run stands."""

import dataclasses
import itertools
import math
from typing import Self

from mc_plugins.runs.metrics import EpochMetrics, Figures, flattened
from mc_plugins.types import Json


@dataclasses.dataclass
class Progress:
    """`history` has the finished epochs; the next five fields are the open one's.

    Of the model that the run started from, it keeps the validation scores and the fingerprints.
    """

    setup: Json
    validation_metric: str
    history: list[EpochMetrics] = dataclasses.field(default_factory=list)
    batch: int = 0
    loss_sum: float = 0.0
    metric_sums: dict[str, float] = dataclasses.field(default_factory=dict)
    samples: int = 0
    seconds: float = 0.0
    initial: Figures | None = None
    initial_seen: list[Json] = dataclasses.field(default_factory=list)

    def close_epoch(self, metrics: EpochMetrics) -> None:
        self.history.append(metrics)
        self.batch, self.loss_sum, self.metric_sums, self.samples, self.seconds = 0, 0.0, {}, 0, 0.0

    @property
    def epoch(self) -> int:
        return len(self.history)

    @property
    def improvements(self) -> list[bool]:
        """Whether each epoch beat all before it, and the initial model. Without validation, each does."""
        improvements, to_beat = [], self.initial.merit(self.validation_metric) if self.initial else -math.inf
        for metrics in self.history:
            merit = metrics.validation.merit(self.validation_metric) if metrics.validation else metrics.epoch
            improvements.append(merit > to_beat)
            to_beat = max(to_beat, merit)
        return improvements

    @property
    def best(self) -> EpochMetrics | None:
        """None stands for the initial model."""
        improving = list(itertools.compress(self.history, self.improvements))
        return improving[-1] if improving else None

    @property
    def epochs_since_best(self) -> int:
        return self.epoch - 1 - (self.best.epoch if self.best else -1)

    def to_json(self) -> Json:
        history = [metrics.to_json() for metrics in self.history]
        return vars(self) | {"history": history, "initial": flattened(validation=self.initial)}

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        history = [EpochMetrics.from_json(flat) for flat in saved["history"]]
        parsed: Json = {"history": history, "initial": Figures.under("validation", saved["initial"] or {})}
        return cls(**saved | parsed)
