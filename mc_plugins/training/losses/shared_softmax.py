"""One softmax over all of a question's windows (Clark and Gardner 2018)."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor

from mc_plugins.nn.masking import EXCLUDED
from mc_plugins.training.losses.loss import Loss, Positions, RowLosses
from mc_plugins.training.samples import Sample
from mc_plugins.types import Array, Batch


@Loss.register("shared_softmax")
class SharedSoftmaxLoss(Loss):
    """The start and the end each get one softmax over several windows, which makes their scores comparable.

    A question brings up to `windows_per_question`: those with its answer, then other windows of its passage or, if it
    has none, similar passages of its article. `batch_size` then counts questions.
    """

    def __init__(self, windows_per_question: PositiveInt = 4) -> None:
        self.windows_per_question = windows_per_question

    @override
    def targets(self, samples: Sequence[Sample]) -> Batch:
        """A window that a batch has twice counts once."""
        questions = np.array([sample.question for sample in samples])
        same_question = questions == questions[:, None]
        together = same_question & _is_first(np.array([sample.id for sample in samples]))
        return super().targets(samples) | {"together": together, "leads": _is_first(questions)}

    @override
    def __call__(self, positions: Positions, targets: Mapping[str, Tensor]) -> RowLosses:
        """A question's first row has its loss."""
        logits, span, together = positions.logits, targets["span"], targets["together"]
        no_answer, has_answer = logits[:, :, 0], span[:, 0] > 0

        def over_windows(by_row: Tensor, members: Tensor) -> Tensor:
            return torch.where(members.unsqueeze(-1), by_row, EXCLUDED).logsumexp(1)

        everywhere = torch.logaddexp(over_windows(logits[:, :, 1:].logsumexp(-1), together), no_answer)
        holding = together & has_answer
        at_answer = over_windows(logits.gather(-1, span.unsqueeze(-1)).squeeze(-1), holding)
        right = torch.where(holding.any(1, keepdim=True), at_answer, no_answer)
        return (everywhere - right).sum(1) * targets["leads"]


def _is_first(values: Array) -> Array:
    return np.isin(np.arange(len(values)), np.unique(values, return_index=True)[1])
