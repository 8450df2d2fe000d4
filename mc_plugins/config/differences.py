"""How two configs differ, and how a config differs from its complete spec."""

from collections.abc import Iterator
from typing import Any

ABSENT = "(absent)"


def differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The path, old value and new value of every leaf that differs."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from differences(old.get(key, ABSENT), new.get(key, ABSENT), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(pair[0], pair[1], f"{path}[{index}]")
    elif old != new:
        yield path, old, new


def defaulted_paths(config: Any, spec: Any, path: str = "") -> Iterator[str]:
    """The paths of the values in a complete spec that its config left to their defaults."""
    if isinstance(spec, list) and isinstance(config, list):
        for index, (given, completed) in enumerate(zip(config, spec, strict=True)):
            yield from defaulted_paths(given, completed, f"{path}[{index}]")
    elif isinstance(spec, dict):
        given = config if isinstance(config, dict) else {"type": config} if config else {}
        for key, completed in spec.items():
            where = f"{path}.{key}".lstrip(".")
            if key not in given:
                yield where
            yield from defaulted_paths(given.get(key), completed, where)
