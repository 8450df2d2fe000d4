"""The part of a config that a trained model still needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import NonNegativeFloat, PositiveInt

from mc_plugins.scoring.calibration import Calibration
from mc_plugins.types import Span


@dataclass(frozen=True)
class Decoding:
    """How logits become answers: the config's `decoding`.

    `no_answer` adds the position of no answer, in training too. The model abstains when its best span beats
    that position by less than `threshold` (null: never). A model that never abstains marks a span as not found
    below `found_threshold` (null: never). `retrieve` reads only that many windows of a record, those that BM25 ranks
    best. In a long text, a span loses `relevance_weight` times the gap between its window's BM25 score and the best
    one's. With `respect_layout`, an answer stays within one paragraph, heading, list item, field or table cell.
    """

    max_span_tokens: PositiveInt | None = 30
    no_answer: bool = False
    threshold: float | None = None
    retrieve: PositiveInt | None = None
    calibration: Calibration = field(default_factory=Calibration)
    found_threshold: float | None = None
    respect_layout: bool = False
    relevance_weight: NonNegativeFloat = 0.0

    @property
    def least_found_margin(self) -> float | None:
        return self.found_threshold if self.threshold is None else self.threshold

    def is_found(self, margin: float) -> bool:
        return self.least_found_margin is None or margin >= self.least_found_margin

    def settle(self, spans: Sequence[Span], margin: float, top_k: int = 1) -> tuple[Span, ...]:
        """The answers to give: the spans, led by an abstention if the best of them is below the threshold."""
        if self.threshold is None or margin >= self.threshold:
            return tuple(spans)
        # One half at the threshold, rising below it. A margin sums two logits, so it counts by half.
        chance = (1 + math.tanh((self.threshold - margin) / 4)) / 2
        return (Span.abstention(max(chance, spans[0].score)), *spans)[:top_k]


@dataclass(frozen=True)
class Scoring:
    """How validation and `evaluate` score: the config's `scoring`.

    `cut_passages` reads only a passage's first window, as paper 1 did; `predict` ignores it.
    `by_character` splits Chinese and Japanese answers into characters.
    """

    cut_passages: bool = False
    by_character: bool = False
