"""What a back end is to the rest of the package."""

from typing import Protocol

from mc_plugins.types import Array, Batch


class Network(Protocol):
    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        """Start and end logits, [batch, tokens] each."""

    def with_maps(self, batch: Batch) -> tuple[Array, Array, dict[str, Array]]:
        """The logits, and every map that the model's parts offer, if this back end can see them."""

    @property
    def on_cpu(self) -> bool: ...
