"""Learning a teacher's probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from overrides import override
from pydantic import PositiveFloat
from torch import Tensor

from mc_plugins.config import Probability
from mc_plugins.data.features.featurizer import token_from, token_up_to
from mc_plugins.inference.teaching import EDGES_KEPT
from mc_plugins.training.losses.loss import Loss, Positions, RowLosses
from mc_plugins.training.losses.spans import span_cross_entropy
from mc_plugins.training.samples import Sample
from mc_plugins.types import Batch


@Loss.register("soft_targets")
class SoftTargetLoss(Loss):
    """The cross-entropy with a teacher's start and end probabilities, mixed with the span loss by `teacher_weight`.

    A probability goes to the student's token at the same character, so the two may have different tokenizers. What
    lies outside the window counts for no answer if the student has that position, and is left out otherwise. Both
    sides are softened by `temperature`. A window without a teacher's answer gets the span loss alone.
    """

    needs_teacher = True

    def __init__(self, teacher_weight: Probability = 0.8, temperature: PositiveFloat = 1.0) -> None:
        self.teacher_weight = teacher_weight
        self.temperature = temperature

    @override
    def targets(self, samples: Sequence[Sample]) -> Batch:
        """The last column is the teacher's probability of no answer."""
        positions = np.zeros((len(samples), 2, EDGES_KEPT + 1), np.int64)
        chances = np.zeros(positions.shape, np.float32)
        for row, sample in enumerate(samples):
            teacher, window = sample.example.teacher, sample.window
            if teacher is None:
                continue
            for side, (edges, token_at) in enumerate([(teacher.starts, token_from), (teacher.ends, token_up_to)]):
                for column, (offset, chance) in enumerate(edges[:EDGES_KEPT]):
                    token = token_at(window.passage.offsets, offset) - window.first
                    positions[row, side, column] = token + 1 if 0 <= token < len(window) else 0
                    chances[row, side, column] = chance
            chances[row, :, -1] = teacher.no_answer
        return super().targets(samples) | {"positions": positions, "chances": chances ** (1 / self.temperature)}

    @override
    def __call__(self, positions: Positions, targets: Mapping[str, Tensor]) -> RowLosses:
        chosen = targets["positions"]
        chances = targets["chances"] * positions.allowed.gather(1, chosen.flatten(1)).view_as(chosen)
        totals = chances.sum(-1, keepdim=True)
        softened = positions._replace(logits=positions.logits / self.temperature)
        soft = -(chances / totals.clamp(min=1e-12) * softened.log_probabilities(chosen)).sum((1, 2))
        hard = span_cross_entropy(positions, targets["span"])
        # The square keeps the gradient's size the same at any temperature.
        soft = torch.where((totals > 0).flatten(1).all(1), soft * self.temperature**2, hard)
        return {"loss": hard.lerp(soft, self.teacher_weight), "span": hard, "teacher": soft}
