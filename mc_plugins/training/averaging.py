"""The moving average of the weights."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn


class WeightAverage:
    """An exponential average whose decay warms up, so that the random initial weights soon leave it."""

    def __init__(self, parameters: Sequence[Tensor], decay: float) -> None:
        self._weights = [parameter.detach() for parameter in parameters]
        self._decay = decay
        self.values = [weight.clone() for weight in self._weights]

    def update(self, step: int) -> None:
        get_ema_multi_avg_fn(min(self._decay, (1 + step) / (10 + step)))(self.values, self._weights, step)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Within the block, the model holds the average."""
        kept = [weight.clone() for weight in self._weights]
        self._fill(self.values)
        try:
            yield
        finally:
            self._fill(kept)

    def _fill(self, values: Sequence[Tensor]) -> None:
        for weight, value in zip(self._weights, values, strict=True):
            weight.copy_(value)
