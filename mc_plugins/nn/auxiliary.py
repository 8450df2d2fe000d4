"""Losses that a part adds to the main one. They cost nothing outside training."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

_collected: ContextVar[dict[str, Tensor] | None] = ContextVar("losses", default=None)


def offer_loss(name: str, compute: Callable[[], Tensor]) -> None:
    """Offers a loss for each row of the batch, or one number that every row gets. Offers of one name add up.

    `compute` runs only in a training step.
    """
    losses = _collected.get()
    if losses is not None:
        loss = compute().float()
        losses[name] = losses[name] + loss if name in losses else loss


@contextmanager
def collecting_losses() -> Iterator[dict[str, Tensor]]:
    losses: dict[str, Tensor] = {}
    token = _collected.set(losses)
    try:
        yield losses
    finally:
        _collected.reset(token)
