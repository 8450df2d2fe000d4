"""Turning a span's probability into the chance that it is right, and judging how well that went."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from pydantic import PositiveFloat

from mc_plugins.types import Array

BINS = 10


def _log_odds(log_probability: float) -> float:
    bounded = min(log_probability, -1e-6)
    return bounded - math.log(-math.expm1(bounded))


def _sigmoid(x: float) -> float:
    return 1 / (1 + math.exp(-max(x, -700.0)))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: sigmoid(slope * log-odds + intercept). The default leaves a probability as it is."""

    slope: PositiveFloat = 1.0
    intercept: float = 0.0

    def __call__(self, log_probability: float) -> float:
        return _sigmoid(self.slope * _log_odds(log_probability) + self.intercept)

    @classmethod
    def fit(cls, log_probabilities: Sequence[float], right: Sequence[float]) -> Self:
        """Logistic regression, pulled lightly towards the default so that a handful of questions is safe."""
        x = np.array([[_log_odds(value), 1.0] for value in log_probabilities]).reshape(-1, 2)
        y, prior = np.array(right), np.array([1.0, 0.0])
        # Each step minimises a quadratic bound on the loss, which cannot diverge as Newton's method can.
        step = np.linalg.inv(x.T @ x / 4 + np.eye(2))
        weights = prior.copy()
        for _ in range(500):
            chance = (1 + np.tanh(x @ weights / 2)) / 2
            weights -= step @ (x.T @ (chance - y) + weights - prior)
        return cls(max(float(weights[0]), 0.01), float(weights[1]))  # A rising curve keeps answers in order.


class Bin(NamedTuple):
    score: float
    accuracy: float
    size: int


def reliability(scores: Array, right: Array) -> list[Bin]:
    """The mean score and the accuracy in each tenth of the range that has any answers."""
    index = np.minimum((scores * BINS).astype(int), BINS - 1)
    members = [index == number for number in np.unique(index)]
    return [Bin(float(scores[each].mean()), float(right[each].mean()), int(each.sum())) for each in members]


def calibration_error(scores: Array, right: Array) -> float:
    return sum(each.size * abs(each.score - each.accuracy) for each in reliability(scores, right)) / len(scores)


def best_threshold(margins: Array, if_answered: Array, if_abstained: Array) -> float:
    """The margin below which abstaining gives the highest total, given each question's score either way."""
    order = np.argsort(margins, kind="stable")
    ranked = margins[order]
    gains = np.concatenate([[0.0], np.cumsum((if_abstained - if_answered)[order])])
    gains[1:-1][ranked[:-1] == ranked[1:]] = -np.inf  # No threshold falls between equal margins.
    edges = np.concatenate([[ranked[0] - 2], ranked, [ranked[-1] + 2]])
    cut = int(gains.argmax())
    return float(edges[cut] + edges[cut + 1]) / 2
