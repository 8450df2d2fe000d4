"""Named views of what a part computes, for `explain`. They cost nothing unless someone collects them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from torch import Tensor

_collected: ContextVar[dict[str, Tensor] | None] = ContextVar("maps", default=None)


def offer_map(name: str, compute: Callable[[], Tensor]) -> None:
    """Offers [batch, passage] or [batch, passage, question] values. `compute` runs only when they are wanted."""
    maps = _collected.get()
    if maps is not None:
        free, copy = name, 1
        while free in maps:
            copy += 1
            free = f"{name} ({copy})"
        maps[free] = compute().detach().float()


@contextmanager
def collecting_maps(maps: dict[str, Tensor] | None) -> Iterator[None]:
    """Puts what is offered within the block into `maps`. None mutes parts whose axes are not the passage's."""
    token = _collected.set(maps)
    try:
        yield
    finally:
        _collected.reset(token)
