"""Losses on the gold spans of one window."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from overrides import override
from pydantic import PositiveInt
from torch import Tensor

from mc_plugins.config import Rate
from mc_plugins.data.features.featurizer import covering_tokens
from mc_plugins.nn.masking import EXCLUDED
from mc_plugins.training.losses.loss import Loss, Positions, RowLosses
from mc_plugins.training.samples import Sample
from mc_plugins.types import Answer, Batch


def span_cross_entropy(positions: Positions, span: Tensor) -> Tensor:
    return -positions.log_probabilities(span.unsqueeze(-1)).sum((1, 2))


@Loss.register("span")
class SpanLoss(Loss):
    """The cross-entropy of the answer's start plus that of its end.

    `label_smoothing` spreads that share of each target evenly over the window's real positions.
    """

    def __init__(self, label_smoothing: Rate = 0.0) -> None:
        self.label_smoothing = label_smoothing

    @override
    def __call__(self, positions: Positions, targets: Mapping[str, Tensor]) -> RowLosses:
        plain = span_cross_entropy(positions, targets["span"])
        if not self.label_smoothing:
            return plain
        allowed = positions.allowed
        uniform = -(positions.logits.log_softmax(-1) * allowed.unsqueeze(1)).sum((1, 2)) / allowed.sum(1)
        return {"loss": plain.lerp(uniform, self.label_smoothing), "cross_entropy": plain}


@Loss.register("marginal")
class MarginalLoss(Loss):
    """Minus the log of the summed probability of all gold spans in the window, so that any one of them will do.

    With `every_occurrence`, a gold answer counts wherever its words stand, which suits data without offsets. Spans
    past the first `max_spans` are left out.
    """

    def __init__(self, every_occurrence: bool = False, max_spans: PositiveInt = 16) -> None:
        self.every_occurrence = every_occurrence
        self.max_spans = max_spans

    @override
    def targets(self, samples: Sequence[Sample]) -> Batch:
        spans = np.zeros((len(samples), 2, self.max_spans), np.int64)
        is_gold = np.zeros((len(samples), self.max_spans), bool)
        for row, sample in enumerate(samples):
            found = list(dict.fromkeys(self._spans(sample)))[: self.max_spans] or [(sample.start, sample.end)]
            spans[row, :, : len(found)] = np.array(found).T + 1
            is_gold[row, : len(found)] = True
        return {"spans": spans, "is_gold": is_gold}

    @override
    def __call__(self, positions: Positions, targets: Mapping[str, Tensor]) -> RowLosses:
        of_spans = positions.log_probabilities(targets["spans"]).sum(1)
        return -of_spans.masked_fill(~targets["is_gold"], EXCLUDED).logsumexp(-1)

    def _spans(self, sample: Sample) -> Iterator[tuple[int, int]]:
        window, answers = sample.window, list(sample.example.answers or ())
        if self.every_occurrence:
            low, high = window.offsets.item(0, 0), window.offsets.item(-1, 1)
            for text in dict.fromkeys(answer.text for answer in answers):
                matches = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)").finditer(sample.example.context, low, high + 1)
                answers += [Answer(text, match.start()) for match in matches]
        for answer in answers:
            span = covering_tokens(window.passage.offsets, answer)
            if span and window.first <= span[0] and span[1] < window.last:
                yield span[0] - window.first, span[1] - window.first
