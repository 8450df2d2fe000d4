"""Whether a run may be resumed with a config and its data, and with which spec."""

import json
from collections.abc import Collection
from typing import Any

from mc_plugins.config.differences import ABSENT, differences
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.errors import TrainingError
from mc_plugins.runs.folder import RunFolder
from mc_plugins.types import Json

_FREE_KEYS = {
    "data_loader": ("max_tokens",),
    "trainer": ("precision", "compile", "checkpoint_minutes", "keep_checkpoints"),
}


def resumed_spec(folder: RunFolder, spec: Json, defaulted: Collection[str]) -> Json:
    """The spec to go on with. A key that neither config gives keeps the default that the run began with."""
    if not folder.has_spec:
        return spec
    stored, unstated = folder.spec(), set(folder.record().defaulted).intersection(defaulted)
    spec = apply_overrides(spec, {path: old for path, old, _ in differences(stored, spec) if path in unstated})
    changes = [
        f"\n  {path}: {json.dumps(old)} -> {json.dumps(new)}"
        for path, old, new in differences(_essential(stored), _essential(spec))
        if not _is_allowed(path, old, new, defaulted)
    ]
    if changes:
        raise TrainingError(f"cannot recover {folder.path}, because its config has changed:{''.join(changes)}")
    return spec


def still_defaulted(folder: RunFolder, spec: Json) -> list[str]:
    """The run's defaulted keys, without those to which the resumed spec gives another value."""
    changed = {path for path, _, _ in differences(folder.spec(), spec)}
    return [path for path in folder.record().defaulted if path not in changed]


def check_same_data(folder: RunFolder, data: Json) -> None:
    changes = [f"\n  {path}: {old} -> {new}" for path, old, new in differences(folder.record().data, data)]
    if changes:
        raise TrainingError(f"cannot recover {folder.path}, because its data has changed:{''.join(changes)}")


def experiment_key(spec: Json) -> str:
    """Equal for specs that differ only in how a run is carried out. 1 and 1.0 are the same number."""
    return json.dumps(json.loads(json.dumps(_essential(spec)), parse_int=float), sort_keys=True)


def _is_allowed(path: str, old: Any, new: Any, defaulted: Collection[str]) -> bool:
    """More epochs, other callbacks (so that a failing one can go), or a key that a part has gained since."""
    if path.startswith(("trainer.callbacks", "trainer.enable_default_callbacks")):
        return True
    return (path == "trainer.num_epochs" and new > old) or (old == ABSENT and path in defaulted)


def _essential(spec: Json) -> Json:
    sections = {
        section: {key: value for key, value in spec.get(section, {}).items() if key not in keys}
        for section, keys in _FREE_KEYS.items()
    }
    return spec | sections
