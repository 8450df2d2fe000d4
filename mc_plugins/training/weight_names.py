"""Finding a model's weights by regular expressions on their names, and listing such names briefly."""

import re
from collections.abc import Collection, Iterable, Sequence

from torch import nn

from mc_plugins.config.mistakes import Mistakes
from mc_plugins.data.readers.labelled import listed

_MOST_LISTED = 12


def matching(patterns: Sequence[str], names: Collection[str], key: str) -> set[str]:
    """The names in which any pattern is found. A pattern that is found in none is a mistake at that config key."""
    mistakes, found = Mistakes(), set()
    for pattern in patterns:
        matched = set(filter(re.compile(pattern).search, names))
        if not matched:
            starts = listed(list(dict.fromkeys(".".join(name.split(".")[:3]) for name in names)), _MOST_LISTED)
            mistakes.add(key, f"'{pattern}' matches no weight. Their names start with: {starts}")
        found |= matched
    mistakes.raise_any()
    return found


def matching_parameters(patterns: Sequence[str], model: nn.Module, key: str) -> set[nn.Parameter]:
    """A tied parameter is found under any of its names."""
    parameters = dict(model.named_parameters(remove_duplicate=False))
    return {parameters[name] for name in matching(patterns, parameters, key)}


def described(chosen: Iterable[str], names: Iterable[str]) -> str:
    """The chosen names, with a whole part's as the name of that part."""
    chosen = list(chosen)
    partly = {prefix for name in set(names).difference(chosen) for prefix in _prefixes(name)}
    shortest = [next(prefix for prefix in _prefixes(name) if prefix not in partly) for name in chosen]
    return listed(list(dict.fromkeys(shortest)), _MOST_LISTED) or "nothing"


def _prefixes(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
