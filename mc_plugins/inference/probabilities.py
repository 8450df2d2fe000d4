"""The probability that an answer starts or ends at each token, from the logits of all of a question's windows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mc_plugins.data.features.featurizer import token_from, token_up_to
from mc_plugins.inference.ranking import Reading
from mc_plugins.scoring.spans import log_add
from mc_plugins.types import Array


class TokenChances(NamedTuple):
    """The offsets of the tokens that were read of a passage, and their probabilities as start and as end."""

    offsets: Array
    chances: Array


class Probabilities(NamedTuple):
    """Each side adds up to one, over all passages and `no_answer`."""

    passages: dict[int, TokenChances]
    no_answer: Array


def probabilities_of(readings: Sequence[Reading], has_no_answer: bool) -> Probabilities:
    null = 0.0 if has_no_answer else -np.inf
    totals = np.array(
        [log_add(null, *(each.start_total for each in readings)), log_add(null, *(each.end_total for each in readings))]
    )
    windows = defaultdict(list)
    for reading in sorted(readings, key=lambda each: each.offsets.item(0, 0)):
        owned = np.isfinite(reading.start)
        logits = np.stack([reading.start[owned], reading.end[owned]], axis=1)
        windows[reading.passage].append((reading.offsets[owned], np.exp(logits - totals)))
    passages = {at: TokenChances(*map(np.concatenate, zip(*each, strict=True))) for at, each in windows.items()}
    return Probabilities(passages, np.exp(null - totals) if readings else np.zeros(2))


def on_tokens(tokens: TokenChances, offsets: Array) -> Array:
    """The probabilities, moved to those of other tokens, or sentences, that hold the same characters."""
    starts, ends = token_from(offsets, tokens.offsets[:, 0]), token_up_to(offsets, tokens.offsets[:, 1])
    sides = [
        np.bincount(np.clip(places, 0, len(offsets) - 1), chances, len(offsets))
        for places, chances in zip((starts, ends), tokens.chances.T, strict=True)
    ]
    return np.stack(sides, axis=1)
