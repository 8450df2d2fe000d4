"""From a step's samples to the arrays of its forward passes."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mc_plugins.archive.tensors import prefixed
from mc_plugins.data.features.batching import bounded_batches
from mc_plugins.data.features.padding import power_of_two
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.processes.workers import Workers
from mc_plugins.training.samples import Sample
from mc_plugins.types import Batch

TARGETS, REAL_ROWS, STEP_SIZE = "step/targets/", "step/real_rows", "step/size"
"""What a piece holds beside the model's inputs: the loss's targets under a prefix, which rows do more than fill a
shape, and the step's number of samples."""

_CPU_MAX_TOKENS = 8192
_PADDING_ALLOWANCE = 9 / 8


@dataclass(frozen=True)
class Collator:
    """Cuts this worker's share of a step into pieces that fit in memory. With `padded`, they take a few shapes."""

    experiment: Experiment
    workers: Workers
    padded: bool = False

    def pieces(self, samples: Sequence[Sample]) -> list[Batch]:
        units = self._units(samples)
        mine = sorted(units, key=_tokens)[self.workers.rank :: self.workers.count]
        lengths = list(map(_tokens, mine))
        # Pieces are made equal, since a small last one would be slow.
        needed = math.ceil(sum(lengths) * _PADDING_ALLOWANCE / self._max_tokens)
        rows = math.ceil(len(mine) / max(needed, self.experiment.trainer.num_gradient_accumulation_steps))
        groups = bounded_batches(lengths, rows, self._max_tokens)
        return [self.piece([sample for row in group for sample in mine[row]], len(units)) for group in groups]

    def _units(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        """What must stay in one piece: a sample, or a question's samples if the loss reads them together."""
        if not self.experiment.trainer.loss.windows_per_question:
            return [[sample] for sample in samples]
        by_question = defaultdict(list)
        for sample in samples:
            by_question[sample.question].append(sample)
        return list(by_question.values())

    def piece(self, samples: Sequence[Sample], step_size: int) -> Batch:
        featurizer, rows = self.experiment.featurizer, list(samples)
        if self.padded:  # A copy of a real row fills the shape, since a model need not be finite on an empty one.
            rows += [samples[0]] * (self._padded_rows(len(samples)) - len(samples))
        batch = featurizer.collate([sample.window for sample in rows])
        return {
            **(featurizer.padded(batch) if self.padded else batch),
            **prefixed(TARGETS, self.experiment.trainer.loss.targets(rows)),
            REAL_ROWS: np.arange(len(rows)) < len(samples),
            STEP_SIZE: np.array(step_size, np.float32),
        }

    def _padded_rows(self, rows: int) -> int:
        full = math.ceil(self.experiment.data_loader.batch_size / self.workers.count)
        full *= self.experiment.trainer.loss.windows_per_question or 1
        return min(power_of_two(rows), max(rows, full))

    @property
    def _max_tokens(self) -> int:
        default = _CPU_MAX_TOKENS if self.workers.device.type == "cpu" else 1 << 62
        return self.experiment.data_loader.max_tokens or default


def _tokens(unit: Sequence[Sample]) -> int:
    return len(unit) * max(len(sample.window) for sample in unit)
