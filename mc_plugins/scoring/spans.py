"""The best span of each window in a batch."""

import math
from typing import NamedTuple

import numpy as np

from mc_plugins.types import Array


class Candidate(NamedTuple):
    """Tokens `first` to `last`, both included, and the sum of their start and end logits."""

    logit: float
    first: int
    last: int


def best_spans(start: Array, end: Array, max_tokens: int | None) -> list[Candidate]:
    """Each row's best span; of equal ones, the earliest. A logit of -inf rules its place out.

    It begins at the start whose own best end gives the most, so no [tokens, tokens] table is needed.
    """
    rows, tokens = start.shape
    band = min(max_tokens or tokens, tokens)
    reach, covered = end.copy(), 1  # The best end within `covered` tokens of each start.
    while covered < band:
        shift = min(covered, band - covered)
        reach[:, :-shift] = np.maximum(reach[:, :-shift], reach[:, shift:])
        covered += shift
    best_from = start + reach
    firsts = best_from.argmax(1)
    distance = np.arange(tokens) - firsts[:, None]
    lasts = np.where((distance >= 0) & (distance < band), end, -np.inf).argmax(1)
    logits = best_from[np.arange(rows), firsts]
    return list(map(Candidate, logits.tolist(), firsts.tolist(), lasts.tolist()))


def best_span(start: Array, end: Array, max_tokens: int | None) -> Candidate:
    """`best_spans` for one row. Often its best start and its best end make a span, which is quick to see."""
    first, last = int(start.argmax()), int(end.argmax())
    if 0 <= last - first < (max_tokens or len(start)):
        return Candidate(float(start[first] + end[last]), first, last)
    return best_spans(start[None], end[None], max_tokens)[0]


def log_add(*logs: float) -> float:
    """The log of the sum of the numbers that these are the logs of."""
    peak = max(logs, default=-math.inf)
    return peak if len(logs) == 1 or peak == -math.inf else peak + math.log(sum(math.exp(x - peak) for x in logs))


def log_sum_exp(logits: Array) -> Array:
    peak = logits.max(1)
    return peak + np.log(np.exp(logits - peak[:, None]).sum(1, dtype=np.float64))
