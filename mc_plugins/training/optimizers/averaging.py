"""The moving average of the weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn


class WeightAverage:
    """An exponential average whose decay warms up, so that the random initial weights soon leave it."""

    def __init__(self, parameters: Sequence[Tensor], decay: float) -> None:
        # The parameters themselves, not views of them: cuDNN moves a recurrent layer's weights to new storage.
        self._parameters = list(parameters)
        self._decay = decay
        self.values = self._copies()

    def update(self, step: int) -> None:
        get_ema_multi_avg_fn(min(self._decay, (1 + step) / (10 + step)))(self.values, self._parameters, step)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within the block, the model holds the average."""
        kept = self._copies()
        self._fill(self.values)
        try:
            yield
        finally:
            self._fill(kept)

    def _copies(self) -> list[Tensor]:
        return [parameter.detach().clone() for parameter in self._parameters]

    @torch.no_grad()
    def _fill(self, values: Sequence[Tensor]) -> None:
        for parameter, value in zip(self._parameters, values, strict=True):
            parameter.copy_(value)
