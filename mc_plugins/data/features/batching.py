"""Grouping windows of like length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence

import numpy as np

from mc_plugins.data.features.padding import LENGTH_STEP, padded_length
from mc_plugins.types import Array

# Starting a pass of the network costs about a twelfth of what the tokens of a full batch do.
_FULL_BATCH_IN_PASS_COSTS = 12


def shuffled_batches(lengths: Array, batch_size: int, rng: np.random.Generator) -> list[Array]:
    """Indices of batches in random order. Rows of one padded length meet at random."""
    shuffled = rng.permutation(len(lengths))
    order = shuffled[np.argsort(np.ceil(lengths[shuffled] / LENGTH_STEP), kind="stable")]
    batches = [order[first : first + batch_size] for first in range(0, len(order), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def bounded_batches(lengths: Sequence[int], max_rows: int, max_tokens: int) -> Iterator[list[int]]:
    """Indices of batches from short to long, each within both bounds unless it is a single row.

    A batch also ends where one more row would add more padding than a pass of its own would cost.
    """
    batch: list[int] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        length = padded_length(lengths[index])
        padding = len(batch) * length - tokens
        is_full = len(batch) == max_rows or (len(batch) + 1) * length > max_tokens
        if batch and (is_full or padding > max_tokens // _FULL_BATCH_IN_PASS_COSTS):
            yield batch
            batch, tokens = [], 0
        batch.append(index)
        tokens += length
    if batch:
        yield batch
