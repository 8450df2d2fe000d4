"""The best spans of a batch of windows."""

from typing import NamedTuple

import numpy as np

from mc_plugins.types import Array


class Candidate(NamedTuple):
    """Tokens `first` to `last`, both included, and the sum of their start and end logits."""

    logit: float
    first: int
    last: int


def best_spans(start: Array, end: Array, max_tokens: int | None, count: int) -> list[list[Candidate]]:
    """Each row's `count` best spans, best first. A logit of -inf rules its place out.

    The best spans start at the starts whose own best span is best, so no [tokens, tokens] table is needed.
    """
    rows, tokens = start.shape
    band = min(max_tokens or tokens, tokens)
    reach, covered = end.copy(), 1  # The best end within `covered` tokens of each start.
    while covered < band:
        shift = min(covered, band - covered)
        reach[:, :-shift] = np.maximum(reach[:, :-shift], reach[:, shift:])
        covered += shift
    firsts = _largest(start + reach, count)  # [rows, starts]
    padded = np.pad(end, ((0, 0), (0, band)), constant_values=-np.inf)
    row = np.arange(rows)[:, None]
    lasts = firsts[:, :, None] + np.arange(band)
    logits = (start[row, firsts][:, :, None] + padded[row[:, :, None], lasts]).reshape(rows, -1)
    chosen = _largest(logits, count)
    columns = (logits[row, chosen], firsts[row, chosen // band], lasts.reshape(rows, -1)[row, chosen])
    return [
        [Candidate(*span) for span in zip(*spans, strict=True) if span[0] > -np.inf]
        for spans in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _largest(values: Array, count: int) -> Array:
    """Indices by falling value; of equal values, the earlier comes first."""
    return values.argmax(1)[:, None] if count == 1 else np.argsort(-values, axis=1, kind="stable")[:, :count]


def log_sum_exp(logits: Array) -> Array:
    peak = logits.max(1)
    return peak + np.log(np.exp(logits - peak[:, None]).sum(1, dtype=np.float64))
