"""Which samples an epoch has, and how they fall into batches. Both draws deal in indices of the samples."""

import numpy as np

from mc_plugins.data.features.batching import shuffled_batches
from mc_plugins.types import Array


class WindowDraw:
    """Each window is a sample of its own. The first `positives` of them have their question's target.

    For each of those, `negative_share` of the others is drawn.
    """

    def __init__(self, lengths: Array, weights: Array, positives: int, negative_share: float) -> None:
        self._lengths = lengths
        self._positive_weights, self._negative_weights = weights[:positives], weights[positives:]
        self._positives = _count(self._positive_weights)
        self._negatives = min(_count(self._negative_weights), round(negative_share * self._positives))

    def __len__(self) -> int:
        return self._positives + self._negatives

    def batches(self, batch_size: int, rng: np.random.Generator) -> list[Array]:
        negatives = len(self._positive_weights) + _repeated(self._negative_weights, rng)
        negatives = negatives[rng.permutation(len(negatives))[: self._negatives]]
        drawn = np.concatenate([_repeated(self._positive_weights, rng), negatives])
        return [drawn[batch] for batch in shuffled_batches(self._lengths[drawn], batch_size, rng)]

    def size_of(self, batch: Array) -> int:
        return len(batch)


class QuestionDraw:
    """A question's windows stay together: those with its answer first, then others at random, up to `most`."""

    def __init__(self, lengths: Array, weights: Array, positives: int, questions: Array, most: int) -> None:
        self._questions = questions
        self._is_negative = np.arange(len(questions)) >= positives
        _, firsts, self._sizes = np.unique(questions, return_index=True, return_counts=True)
        self._lengths, self._weights, self._most = lengths[firsts], weights[firsts], most

    def __len__(self) -> int:
        return _count(self._weights)

    def batches(self, batch_size: int, rng: np.random.Generator) -> list[Array]:
        by_question = np.lexsort((rng.random(len(self._questions)), self._is_negative, self._questions))
        windows = [each[: self._most] for each in np.split(by_question, self._sizes.cumsum()[:-1])]
        drawn = _repeated(self._weights, rng)
        batches = shuffled_batches(self._lengths[drawn], batch_size, rng)
        return [np.concatenate([windows[question] for question in drawn[batch]]) for batch in batches]

    def size_of(self, batch: Array) -> int:
        return len(np.unique(self._questions[batch]))


def copy_numbers(batches: list[Array]) -> list[Array]:
    """For each index of an epoch's batches, how often it has come before."""
    indices = np.concatenate(batches)
    order = np.argsort(indices, kind="stable")
    copies = np.empty_like(indices)
    copies[order] = np.arange(len(indices)) - np.searchsorted(indices[order], indices[order])
    return np.split(copies, np.cumsum([len(batch) for batch in batches[:-1]], dtype=int))


def _repeated(weights: Array, rng: np.random.Generator) -> Array:
    """Each index as often as its weight says. A fraction is a random share of those that have that weight."""
    drawn = [np.repeat(np.arange(len(weights)), weights.astype(int))]
    for weight in np.unique(weights[weights % 1 > 0]):
        members = np.flatnonzero(weights == weight)
        drawn.append(rng.permutation(members)[: max(1, round(len(members) * (weight % 1)))])
    return np.concatenate(drawn)


def _count(weights: Array) -> int:
    """It is the same whatever the random numbers are."""
    return len(_repeated(weights, np.random.default_rng(0)))
