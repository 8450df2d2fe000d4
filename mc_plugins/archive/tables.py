"""Frozen tables, such as word vectors, in a half or a quarter of their bytes.

Storing a table that has been through its storage once changes it no more. So a model whose tables are rounded before
it trains is saved exactly.
"""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from mc_plugins.errors import ConfigError
from mc_plugins.types import Array

TableStorage = Literal["fp32", "fp16", "int8"]

ROW_SCALES = ":row_scales"
"""What follows an int8 table's name in the name of the [rows, 1] factors that it is multiplied by."""

_LARGEST_INT8 = 127
_SCALE_BITS = 11


def compacted(name: str, table: Array, storage: TableStorage) -> dict[str, Array]:
    """The tensors that stand for a [rows, width] table."""
    if storage == "fp32":
        return {name: table}
    largest = np.abs(table).max(1, keepdims=True, initial=0)
    if storage == "fp16":
        if largest.max(initial=0) > np.finfo(np.float16).max:
            raise ConfigError(f"{name} holds numbers that are too large for fp16; store frozen tables in fp32 or int8")
        return {name: table.astype(np.float16)}
    # With so few bits in a scale, its product with an int8 is exact, and dividing gives the same scale back.
    mantissas, exponents = np.frexp(largest / _LARGEST_INT8)
    scales = np.ldexp(np.round(mantissas * 2**_SCALE_BITS), exponents - _SCALE_BITS).astype(np.float32)
    return {name: np.round(table / np.where(scales > 0, scales, 1)).astype(np.int8), name + ROW_SCALES: scales}


def unscaled(tensors: Mapping[str, Array]) -> dict[str, Array]:
    """The tensors with each int8 table multiplied out."""
    return {
        name: array * tensors[name + ROW_SCALES] if name + ROW_SCALES in tensors else array
        for name, array in tensors.items()
        if not name.endswith(ROW_SCALES)
    }
