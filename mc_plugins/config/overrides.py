"""Changing a config from outside."""

import re
from collections.abc import Mapping
from typing import Any

from mc_plugins.errors import ConfigError
from mc_plugins.types import Json

DEFAULT_TYPES = {
    "dataset_reader": "auto",
    "featurizer": "words",
    "featurizer.tokenizer": "regex",
    "model": "staged",
    "skimmer": "model",
    "trainer.loss": "span",
    "trainer.optimizer": "adam",
}
"""The part that each place holds when its object names no `type`."""


def apply_overrides(config: Json, *layers: Mapping[str, Any]) -> Json:
    """Merges objects key by key and replaces everything else, for one layer of overrides after another.

    A dotted key means the nested form, and a number picks a member of a list. An object whose `type`
    changes starts afresh, since the old part's keys would mean nothing to the new one.
    """
    for overrides in layers:
        config = _merge(config, _nested(overrides), "")
    return config


def _nested(overrides: Any) -> Any:
    if not isinstance(overrides, Mapping):
        return overrides
    tree: Json = {}
    for key, value in overrides.items():
        head, _, rest = re.sub(r"\[(\d+)]", r".\1", key).partition(".")
        branch = {rest: value} if rest else value
        if head in tree and not (isinstance(tree[head], Mapping) and isinstance(branch, Mapping)):
            raise ConfigError(f"the overrides set '{head}' twice")
        tree[head] = {**tree[head], **branch} if head in tree else branch
    return {key: _nested(value) for key, value in tree.items()}


def _merge(old: Any, new: Any, path: str) -> Any:
    if not isinstance(new, dict):
        return new
    if isinstance(old, list) and "type" not in new:
        members = list(old)
        for key, value in new.items():
            if not key.isdecimal() or int(key) >= len(old):
                raise ConfigError(f"{path}.{key}: {path} is a list of {len(old)}; pick a member by its index from 0")
            members[int(key)] = _merge(old[int(key)], value, f"{path}[{key}]")
        return members
    if isinstance(old, str):
        old = {"type": old}
    if not isinstance(old, dict):
        return new
    if "type" in new and new["type"] != old.get("type", DEFAULT_TYPES.get(path, new["type"])):
        return new
    return old | {key: _merge(old.get(key), value, f"{path}.{key}".lstrip(".")) for key, value in new.items()}
