"""Grouping windows of like length, so that little of a batch is padding."""

from collections.abc import Iterator, Sequence

import numpy as np

from mc_plugins.data.featurizer import LENGTH_STEP, padded_length
from mc_plugins.types import Array


def shuffled_batches(lengths: Array, batch_size: int, rng: np.random.Generator) -> list[Array]:
    """Indices of batches in random order. Rows of one padded length meet at random."""
    shuffled = rng.permutation(len(lengths))
    order = shuffled[np.argsort(-(-lengths[shuffled] // LENGTH_STEP), kind="stable")]
    batches = [order[first : first + batch_size] for first in range(0, len(order), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def bounded_batches(lengths: Sequence[int], max_rows: int, max_tokens: int) -> Iterator[list[int]]:
    """Indices of batches from short to long, each within both bounds unless it is a single row."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) == max_rows or (len(batch) + 1) * padded_length(lengths[index]) > max_tokens):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
