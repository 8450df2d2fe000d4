"""Bringing what an earlier release wrote up to the current format, in memory and one version at a time."""

from mc_plugins.archive.format import FORMAT_VERSION
from mc_plugins.archive.migrations.format_1 import FromFormat1
from mc_plugins.archive.migrations.migration import Migration, ParameterOrder

__all__ = ["ParameterOrder", "has_checksums", "since"]

_FROM_VERSION: dict[int, Migration] = {1: FromFormat1()}


def since(version: int) -> list[Migration]:
    return [_FROM_VERSION[each] for each in range(version, FORMAT_VERSION)]


def has_checksums(version: int) -> bool:
    return version >= 2
