"""What a back end is to the rest of the package."""

from typing import Protocol

from mc_plugins.types import Array, Batch


class Network(Protocol):
    """Several threads may call it at once."""

    runs_on: str
    """The back end and the precision, such as `onnxruntime int8`."""
    max_rows: int | None
    """The most windows that a batch may hold."""
    copies: int
    """How many threads can keep it busy, each with a batch of its own."""

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        """Start and end logits, [batch, tokens] each."""

    def with_maps(self, batch: Batch) -> tuple[Array, Array, dict[str, Array]]:
        """The logits, and every map that the model's parts offer."""

    @property
    def on_cpu(self) -> bool: ...
