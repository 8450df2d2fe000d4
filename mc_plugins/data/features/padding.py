"""Laying rows of different lengths out as arrays of a few shapes."""

import math
from collections.abc import Sequence

import numpy as np

from mc_plugins.types import Array

LENGTH_STEP = 8
"""Lengths are padded to a multiple of this, since oneDNN builds a kernel for each new shape."""


def padded_length(length: int, step: int = LENGTH_STEP) -> int:
    return math.ceil(length / step) * step


def coarse_length(length: int, limit: int) -> int:
    """The next of 32, 64 ... 256, 320 ... 512, 640 ..., but not past the longest that the model takes."""
    step = max(32, power_of_two(length) // 8)
    return min(padded_length(length, step), max(length, limit))


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def pad_axis(array: Array, axis: int, size: int, fill: int = 0) -> Array:
    padded = np.full((*array.shape[:axis], size, *array.shape[axis + 1 :]), fill, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def length_mask(lengths: Sequence[int], step: int = LENGTH_STEP) -> Array:
    """True on the real tokens of rows that are padded on the right."""
    return np.arange(padded_length(max(lengths), step)) < np.array(lengths)[:, None]


def scatter(values: Array, mask: Array, fill: int = 0) -> Array:
    """Lays the tokens of all rows, given end to end, out as a padded array."""
    padded = np.full(mask.shape + values.shape[1:], fill, values.dtype)
    padded[mask] = values
    return padded
