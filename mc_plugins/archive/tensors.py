"""Named tensors as safetensors bytes, and the names that several networks' tensors take in one such file."""

import hashlib
import json
from collections.abc import Mapping

import numpy as np
import safetensors
import safetensors.numpy

from mc_plugins.archive.format import tensor_prefix
from mc_plugins.errors import ArchiveError
from mc_plugins.types import Array

_KINDS = {"F": "float", "I": "int", "U": "uint", "C": "complex"}
_HEADER_LENGTH_BYTES = 8


def pack(tensors: Mapping[str, Array]) -> bytes:
    return safetensors.numpy.save({name: np.require(array, requirements="C") for name, array in tensors.items()})


def unpack(data: bytes, label: object) -> dict[str, Array]:
    try:
        entries = sorted(safetensors.deserialize(data))
        return {name: _array(entry["dtype"], entry["data"]).reshape(entry["shape"]) for name, entry in entries}
    except (safetensors.SafetensorError, TypeError) as error:
        raise ArchiveError(f"{label} is not a whole safetensors file ({error})") from error


def _array(dtype: str, data: bytearray) -> Array:
    if dtype == "BF16":  # numpy lacks it, but it is the upper half of a float32.
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(data, "bool" if dtype == "BOOL" else _KINDS[dtype[0]] + dtype[1:])


def byte_ranges(data: bytes) -> dict[str, range]:
    """Where each tensor lies in bytes that `pack` made."""
    start = _HEADER_LENGTH_BYTES + int.from_bytes(data[:_HEADER_LENGTH_BYTES], "little")
    header = json.loads(data[_HEADER_LENGTH_BYTES:start])
    return {name: range(*(start + offset for offset in entry["data_offsets"])) for name, entry in header.items()}


def content_key(array: Array) -> tuple[str, tuple[int, ...], bytes]:
    """Equal for equal tensors."""
    return array.dtype.name, array.shape, hashlib.sha256(array.tobytes()).digest()


def prefixed[T](prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    return {prefix + name: value for name, value in named.items()}


def under[T](prefix: str, named: Mapping[str, T]) -> dict[str, T]:
    """The entries whose names start with the prefix, without it."""
    return {name.removeprefix(prefix): value for name, value in named.items() if name.startswith(prefix)}


def pooled(networks: Mapping[str, Mapping[str, Array]]) -> tuple[dict[str, Array], dict[str, str]]:
    """The tensors of all networks under their prefixes, and aliases for those that an earlier network has too."""
    if len(networks) == 1:
        ((network, tensors),) = networks.items()
        return prefixed(tensor_prefix(network), tensors), {}
    pool: dict[str, Array] = {}
    aliases: dict[str, str] = {}
    earlier: dict[object, str] = {}
    for network, tensors in networks.items():
        named = prefixed(tensor_prefix(network), tensors)
        keys = {name: content_key(array) for name, array in named.items()}
        aliases |= {name: earlier[key] for name, key in keys.items() if key in earlier}
        pool |= {name: array for name, array in named.items() if name not in aliases}
        earlier = {key: name for name, key in keys.items()} | earlier
    return pool, aliases


def by_network[T](pool: Mapping[str, T], aliases: Mapping[str, str], networks: list[str]) -> dict[str, dict[str, T]]:
    """Undoes `pooled`."""
    left = dict(pool) | {name: pool[stored] for name, stored in aliases.items()}
    tensors = {}
    for network in sorted(networks, key=tensor_prefix, reverse=True):  # The one without a prefix takes the rest.
        prefix = tensor_prefix(network)
        tensors[network] = under(prefix, left)
        left = {name: array for name, array in left.items() if not name.startswith(prefix)}
    return tensors
