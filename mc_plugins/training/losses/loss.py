"""The contract of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mc_plugins.config import Registrable
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.masking import EXCLUDED
from mc_plugins.training.samples import Sample
from mc_plugins.types import Batch

type RowLosses = Tensor | Mapping[str, Tensor]


class Positions(NamedTuple):
    """Where an answer may start and end. Position 0 stands for no answer, and position t + 1 for token t."""

    logits: Tensor  # [rows, 2, positions], for the start and the end. A softmax gives 0 where `allowed` is false.
    allowed: Tensor  # [rows, positions]

    @classmethod
    def of(cls, logits: SpanLogits, mask: Tensor, no_answer: bool) -> Self:
        allowed = functional.pad(mask, (1, 0), value=no_answer)
        both = functional.pad(torch.stack([logits.start, logits.end], dim=1).float(), (1, 0))
        return cls(both.masked_fill(~allowed.unsqueeze(1), EXCLUDED), allowed)

    def log_probabilities(self, chosen: Tensor) -> Tensor:
        """Those of the [rows, 2, any] chosen positions."""
        return self.logits.log_softmax(-1).gather(-1, chosen)


class Loss(Registrable, ABC):
    """Gives each row of a batch its loss. A step minimises their mean."""

    default_type = "span"
    windows_per_question: int | None = None
    """A loss that sets this gets up to that many windows of each question in one batch, and a step minimises the mean
    over questions."""
    needs_teacher = False

    def targets(self, samples: Sequence[Sample]) -> Batch:
        """Arrays with a row for each sample, which `__call__` gets as tensors. `span` is [rows, 2] positions."""
        return {"span": np.array([(sample.start, sample.end) for sample in samples]) + 1}

    @abstractmethod
    def __call__(self, positions: Positions, targets: Mapping[str, Tensor]) -> RowLosses:
        """[rows], or a dict that has that under `loss`, and other [rows] values whose means are reported."""
