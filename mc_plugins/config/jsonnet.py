"""Evaluating Jsonnet configs, the user's own or those that ship with the package."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mc_plugins.config.overrides import apply_overrides
from mc_plugins.errors import ConfigError, near_miss
from mc_plugins.sources.locations import CONFIGS, local_path
from mc_plugins.types import Json

type Overrides = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None
"""Jsonnet text or a dict, or several of them to apply in order."""


def find_config(name: str | Path) -> Path:
    """The file at a path or, failing that, the shipped config of that name."""
    if Path(name).is_file():
        return Path(name)
    shipped = {path.relative_to(CONFIGS).with_suffix("").as_posix(): path for path in CONFIGS.rglob("*.jsonnet")}
    short = Path(name).as_posix().removeprefix("training_configs/").removesuffix(".jsonnet")
    if short not in shipped:
        raise ConfigError(
            f"{name}: no such file or shipped config{near_miss(short, shipped)} "
            f"Shipped: {', '.join(sorted(key for key in shipped if '/' not in key))}, and papers/ and sweeps/."
        )
    return shipped[short]


def load_config(config: str | Path | Json, overrides: Overrides = None) -> Json:
    """A file, a shipped config or a dict, as plain JSON with the overrides merged in."""
    if not isinstance(config, dict):
        path = find_config(config)
        config = _evaluate(path.as_posix(), _read(path))
    return apply_overrides(_as_json(config), *parse_overrides(overrides))


def parse_overrides(overrides: Overrides) -> list[Json]:
    """The layers to apply, in order."""
    if isinstance(overrides, str):
        return [_evaluate("overrides", from_system(overrides))] if overrides.strip() else []
    if isinstance(overrides, Mapping):
        return [_as_json(dict(overrides))]
    return [layer for each in overrides or () for layer in parse_overrides(each)]


def from_system(text: str) -> str:
    """An argument or environment value as UTF-8, whatever the locale decoded it as."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def _as_json(config: Json) -> Json:
    """Python callers write paths and tuples where JSON has strings and lists."""
    return json.loads(json.dumps(config, default=os.fspath))


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path} is not UTF-8; save it with that encoding") from error


def _import(folder: str, name: str) -> tuple[str, bytes]:
    """Imports look beside the importing file, then among the shipped configs."""
    for base in (folder, CONFIGS):
        path = local_path(str(Path(base, name)))
        if path.is_file():
            return from_system(path.as_posix()), _read(path).encode()
    raise RuntimeError("no such file beside the config or among the shipped configs")


def _evaluate(label: str, source: str) -> Json:
    import _jsonnet

    label = from_system(label)
    environment = {from_system(key): from_system(value) for key, value in os.environ.items()}
    try:
        config = json.loads(_jsonnet.evaluate_snippet(label, source, ext_vars=environment, import_callback=_import))
    except (RuntimeError, ValueError) as error:
        message = " ".join(" ".join(str(error).splitlines()[:2]).split())
        message = re.sub(r"^(STATIC|RUNTIME) ERROR: ", "", message)
        message = re.sub(r"undefined external variable: (\w+)", r"set the environment variable \1, read at", message)
        raise ConfigError(message if label in message else f"{label}: {message}") from error
    if not isinstance(config, dict):
        raise ConfigError(f"{label}: expected a Jsonnet object, such as {{'trainer.num_epochs': 1}}")
    return config
