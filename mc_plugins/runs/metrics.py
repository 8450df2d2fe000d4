"""The metrics of an epoch and of a run. Their files are flat, with keys such as `best_validation_f1`."""

import dataclasses
from typing import Self

from mc_plugins.types import Json

OFFICIAL_METRICS = ("f1", "exact_match", "em")


@dataclasses.dataclass(frozen=True)
class Figures:
    """The official scores on one set of questions, those on its two kinds if it has both, and a config's `metrics`."""

    exact_match: float
    f1: float
    total: int | None = None
    answerable: Json | None = None
    unanswerable: Json | None = None
    metrics: dict[str, float] | None = None

    def merit(self, validation_metric: str) -> float:
        """Higher is better. The metric is a name with a sign, such as `+f1`."""
        values = {"f1": self.f1, "exact_match": self.exact_match, "em": self.exact_match, **(self.metrics or {})}
        value = values[validation_metric[1:]]
        return value if validation_metric.startswith("+") else -value

    def to_json(self) -> Json:
        return {key: value for key, value in vars(self).items() if value is not None}

    @classmethod
    def under(cls, prefix: str, flat: Json) -> Self | None:
        keys = {field.name: f"{prefix}_{field.name}" for field in dataclasses.fields(cls)}
        values = {name: flat[key] for name, key in keys.items() if key in flat}
        return cls(**values) if values else None


def flattened(**named: Figures | None) -> Json:
    """Each of the figures under the name as its prefix."""
    return {
        f"{prefix}_{key}": value
        for prefix, figures in named.items()
        if figures
        for key, value in figures.to_json().items()
    }


@dataclasses.dataclass(frozen=True)
class EpochMetrics:
    """`training` has the scores on a sample of the training questions.

    `loss_metrics` has the means of the loss's own metrics and of the auxiliary losses.
    """

    epoch: int
    training_loss: float
    training_examples_per_second: float
    training_seconds: float
    validation_seconds: float
    validation: Figures | None = None
    training: Figures | None = None
    loss_metrics: dict[str, float] = dataclasses.field(default_factory=dict)

    def numbers(self) -> dict[str, float]:
        """Each measured value under a flat name, such as `validation_f1` or `loss_metrics/teacher`."""
        flat = _without(self.to_json(), "epoch")
        nested = {
            f"{key}/{name}": x for key, each in flat.items() if isinstance(each, dict) for name, x in each.items()
        }
        return {key: value for key, value in (flat | nested).items() if isinstance(value, float)}

    def to_json(self) -> Json:
        plain = _without(vars(self), "validation", "training")
        return plain | flattened(validation=self.validation, training=self.training)

    @classmethod
    def from_json(cls, flat: Json) -> Self:
        return cls(
            flat["epoch"],
            flat["training_loss"],
            flat["training_examples_per_second"],
            flat["training_seconds"],
            flat["validation_seconds"],
            Figures.under("validation", flat),
            Figures.under("training", flat),
            flat.get("loss_metrics", {}),
        )


@dataclasses.dataclass(frozen=True)
class RunMetrics:
    """`best_epoch` is None while no epoch has beaten the initial model, whose scores are then the best ones.

    `stop_reason` is what ended the run's last process, if it ended by itself.
    """

    finished: bool
    stop_reason: str | None
    training_epochs: int
    training_seconds: float
    best_epoch: int | None
    validation_already_seen: dict[str, int]
    initial_validation: Figures | None = None
    best_validation: Figures | None = None
    best_training: Figures | None = None
    test: Json | None = None

    @property
    def kept_initial_model(self) -> bool:
        return self.best_epoch is None and self.initial_validation is not None

    def to_json(self) -> Json:
        figures = {name: getattr(self, name) for name in ("initial_validation", "best_validation", "best_training")}
        test = {"test": self.test} if self.test else {}
        return _without(vars(self), "test", *figures) | flattened(**figures) | test

    @classmethod
    def from_json(cls, flat: Json) -> Self:
        return cls(
            flat["finished"],
            flat.get("stop_reason"),
            flat["training_epochs"],
            flat["training_seconds"],
            flat["best_epoch"],
            flat.get("validation_already_seen", {}),
            Figures.under("initial_validation", flat),
            Figures.under("best_validation", flat),
            Figures.under("best_training", flat),
            flat.get("test"),
        )


def _without(values: Json, *keys: str) -> Json:
    return {key: value for key, value in values.items() if key not in keys}
