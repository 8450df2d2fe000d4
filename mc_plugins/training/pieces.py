"""From a step's samples to the arrays of its forward passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mc_plugins.data.features.batching import bounded_batches
from mc_plugins.data.features.featurizer import pad_axis, power_of_two
from mc_plugins.training.samples import Sample
from mc_plugins.training.settings import Experiment
from mc_plugins.training.processes.workers import Workers
from mc_plugins.types import Batch

TARGETS, STEP_SIZE = "step/targets", "step/size"
"""What a piece holds beside the model's inputs: each row's first and last token, and the step's number of samples."""

FILLER = -2
"""The target of a row that only fills a shape. It adds nothing to the loss."""

_CPU_MAX_TOKENS = 8192
_PADDING_ALLOWANCE = 9 / 8


@dataclass(frozen=True)
class Collator:
    """Cuts this worker's share of a step into pieces that fit in memory. With `padded`, they take a few shapes."""

    experiment: Experiment
    workers: Workers
    padded: bool = False

    def pieces(self, samples: Sequence[Sample]) -> list[Batch]:
        mine = sorted(samples, key=lambda sample: len(sample.window))[self.workers.rank :: self.workers.count]
        lengths = [len(sample.window) for sample in mine]
        # Pieces are made equal, since a small last one would be slow.
        needed = math.ceil(sum(lengths) * _PADDING_ALLOWANCE / self._max_tokens)
        rows = math.ceil(len(mine) / max(needed, self.experiment.trainer.num_gradient_accumulation_steps))
        groups = bounded_batches(lengths, rows, self._max_tokens)
        return [self.piece([mine[row] for row in group], len(samples)) for group in groups]

    def piece(self, samples: Sequence[Sample], step_size: int) -> Batch:
        featurizer = self.experiment.featurizer
        windows = [sample.window for sample in samples]
        targets = np.array([(sample.start, sample.end) for sample in samples])
        if self.padded:
            rows = self._padded_rows(len(samples))
            # A copy of a real row fills the shape, since a model need not be finite on an empty one.
            batch = featurizer.padded(featurizer.collate(windows + windows[:1] * (rows - len(samples))))
            targets = pad_axis(targets, 0, rows, FILLER)
        else:
            batch = featurizer.collate(windows)
        return batch | {TARGETS: targets, STEP_SIZE: np.array(step_size, np.float32)}

    def _padded_rows(self, rows: int) -> int:
        full = math.ceil(self.experiment.data_loader.batch_size / self.workers.count)
        return min(power_of_two(rows), max(rows, full))

    @property
    def _max_tokens(self) -> int:
        default = _CPU_MAX_TOKENS if self.workers.device.type == "cpu" else 1 << 62
        return self.experiment.data_loader.max_tokens or default
