"""Where a run stands."""

import dataclasses
from typing import Self

from mc_plugins.runs.metrics import EpochMetrics, Figures, flattened
from mc_plugins.types import Json


@dataclasses.dataclass
class Progress:
    """`history` has the finished epochs; `batch`, `loss_sum`, `samples` and `seconds` are the open one's.

    Of the model that the run started from, it keeps the validation scores and the fingerprints.
    """

    setup: Json
    history: list[EpochMetrics] = dataclasses.field(default_factory=list)
    batch: int = 0
    loss_sum: float = 0.0
    samples: int = 0
    seconds: float = 0.0
    initial: Figures | None = None
    initial_seen: list[Json] = dataclasses.field(default_factory=list)

    def close_epoch(self, metrics: EpochMetrics) -> None:
        self.history.append(metrics)
        self.batch, self.loss_sum, self.samples, self.seconds = 0, 0.0, 0, 0.0

    @property
    def epoch(self) -> int:
        return len(self.history)

    @property
    def best(self) -> EpochMetrics | None:
        """The earliest epoch with the best validation F1; without validation, the last. None: the initial model."""
        best, to_beat = None, self.initial
        for metrics in self.history:
            if not metrics.validation or not to_beat or metrics.validation.f1 > to_beat.f1:
                best, to_beat = metrics, metrics.validation
        return best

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
