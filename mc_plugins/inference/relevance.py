"""Choosing among a question's windows, and weighing them, by the words that they share with it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from mc_plugins.data import Featurizer
from mc_plugins.data.text.retrieval import Retriever
from mc_plugins.inference.passages import Passage
from mc_plugins.scoring.settings import Decoding
from mc_plugins.types import Array, Question, Window

type Windows = list[tuple[int, Window]]
"""Each with the index of its passage."""

# Among fewer, how rare a word is says little.
_FEWEST_WINDOWS_WEIGHED = 8


def by_relevance(
    windows: Windows, question: Question, passages: dict[int, Passage], featurizer: Featurizer, decoding: Decoding
) -> Windows:
    """Those that are to be read, each with its prior. A question's own priors come from a wider search, and stand."""
    is_too_many = decoding.retrieve is not None and len(windows) > decoding.retrieve
    is_weighed = decoding.relevance_weight > 0 and len(windows) >= _FEWEST_WINDOWS_WEIGHED and not question.priors
    if question.priors:
        windows = _with_priors(windows, [question.priors[at] for at, _ in windows])
    if not is_too_many and not is_weighed:
        return windows
    scores = _scores(windows, question.text, passages, featurizer)
    if is_weighed:
        windows = _with_priors(windows, (decoding.relevance_weight * (scores - scores.max())).tolist())
    if is_too_many:
        windows = _owning_all(
            [windows[index] for index in sorted(np.argsort(-scores, kind="stable")[: decoding.retrieve])]
        )
    return windows


def _scores(windows: Windows, question: str, passages: dict[int, Passage], featurizer: Featurizer) -> Array:
    """A text that is asked alone keeps its retriever for its next question."""
    kept = next(iter(passages.values())).retrievers if len(passages) == 1 else {}
    if featurizer not in kept:
        kept[featurizer] = Retriever(passages[at].normal.text[w.offsets[0, 0] : w.offsets[-1, 1]] for at, w in windows)
    return kept[featurizer].scores(question)


def _with_priors(windows: Windows, priors: Sequence[float]) -> Windows:
    return [(at, dataclasses.replace(window, prior=prior)) for (at, window), prior in zip(windows, priors, strict=True)]


def _owning_all(windows: Windows) -> Windows:
    """Gives each chosen window the overlaps that it shared with neighbours which were not chosen."""
    edges = {(at, window.first + edge, side) for at, window in windows for side, edge in enumerate(window.owned)}
    widened = []
    for at, window in windows:
        low, high = window.owned
        low = low if (at, window.first + low, 1) in edges else 0
        high = high if (at, window.first + high, 0) in edges else len(window)
        widened.append((at, dataclasses.replace(window, owned=(low, high))))
    return widened
