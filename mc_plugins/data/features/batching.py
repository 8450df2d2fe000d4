"""Grouping windows of like length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence

import numpy as np

from mc_plugins.data.features.featurizer import LENGTH_STEP, padded_length
from mc_plugins.types import Array


def shuffled_batches(lengths: Array, batch_size: int, rng: np.random.Generator) -> list[Array]:
    """Indices of batches in random order. Rows of one padded length meet at random."""
    shuffled = rng.permutation(len(lengths))
    order = shuffled[np.argsort(-(-lengths[shuffled] // LENGTH_STEP), kind="stable")]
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
        if batch and (len(batch) == max_rows or (len(batch) + 1) * length > max_tokens or padding > max_tokens // 12):
            yield batch
            batch, tokens = [], 0
        batch.append(index)
        tokens += length
    if batch:
        yield batch
