"""Scores of the validation and test data, beside exact match and F1."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from overrides import override

from mc_plugins.config import Registrable
from mc_plugins.inference.evaluation import Evaluation
from mc_plugins.runs.metrics import Figures
from mc_plugins.training.blame import blamed_on
from mc_plugins.training.stateful import Stateful
from mc_plugins.types import Example, Prediction


class Metric(Registrable, Stateful, ABC):
    """One number for a set of predictions. It is reported under its `name`, which defaults to the registered one."""

    name: str | None = None

    @abstractmethod
    def __call__(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> float: ...


@Metric.register("calibration_error")
class CalibrationError(Metric):
    """How far `score` is, on average, from the share of answers that match the first gold answer. Lower is better."""

    @override
    def __call__(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> float:
        return float(Evaluation(examples, predictions).metrics()["calibration_error"]["first_answer"])


def figures_of(evaluation: Evaluation, metrics: Mapping[str, Metric]) -> Figures:
    values = {}
    for name, metric in metrics.items():
        with blamed_on(metric, f"the metric '{name}'"):
            values[name] = float(metric(evaluation.examples, evaluation.predictions))
            if not math.isfinite(values[name]):
                raise ValueError(f"its value is {values[name]}")
    return Figures(**evaluation.official(), metrics=values or None)
