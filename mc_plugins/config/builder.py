"""Builds objects from JSON, checking each argument against the constructor's annotation.

A config may leave keys to their defaults. Its complete spec states them all, so that what is stored with a model keeps
its meaning when a default changes.
"""

import dataclasses
import json
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic import PydanticUserError

from mc_plugins.config.allennlp import advice_on_key
from mc_plugins.config.arguments import SUPPLIED, Argument, DefaultPart, arguments_of, shown, validated
from mc_plugins.config.mistakes import Mistakes, errors_placed_at, mistake_at
from mc_plugins.config.registry import Registrable
from mc_plugins.errors import ConfigError, near_miss
from mc_plugins.types import Json


@dataclasses.dataclass(frozen=True)
class Lazy[T]:
    """A part that waits for its widths: `encoder(input_dim=200)` builds it.

    Whatever the enclosing part was supplied is passed on, unless the call replaces it.
    """

    kind: type[T]
    spec: Any
    path: str
    supplied: Mapping[str, Any]

    def __call__(self, **supplied: Any) -> T:
        return build(self.kind, self.spec, self.path, **{**self.supplied, **supplied})


class _Choice(NamedTuple):
    """The class that a config names, its registered name if it has one, and the values for its constructor."""

    cls: type
    name: str | None
    values: Json


def build[T](kind: type[T], spec: Any, path: str = "", **supplied: Any) -> T:
    """Builds a registered part of `kind`, or `kind` itself if it is a plain class, from its config."""

    def build_part(annotation: Any, value: Any, where: str) -> Any:
        if typing.get_origin(annotation) is Lazy:
            return Lazy(typing.get_args(annotation)[0], value, where, supplied)
        return build(annotation, value, where, **supplied)

    mistakes, built = Mistakes(), {}
    choice = _choose(kind, spec, path, mistakes)
    for name, argument in arguments_of(choice.cls).items():
        where = _path_of(name, spec, path)
        with mistakes.noted(), errors_placed_at(path):
            if name in SUPPLIED:
                built[name] = _supplied_value(name, argument, supplied)
            elif name in choice.values and _holds_parts(argument.annotation):
                built[name] = _map_parts(build_part, argument.annotation, choice.values[name], where)
            elif name in choice.values:
                built[name] = validated(argument.annotation, choice.values[name], where)
    mistakes.raise_any()
    with errors_placed_at(path):
        return choice.cls(**built)


def complete(kind: Any, spec: Any, path: str = "") -> Any:
    """The spec with every `type` and every default written out. It is checked but not built; a list stays a list."""
    if typing.get_origin(kind) is Lazy:
        (kind,) = typing.get_args(kind)
    mistakes = Mistakes()
    choice = _choose(kind, spec, path, mistakes)
    completed: Json = {"type": choice.name} if choice.name else {}
    for name, argument in arguments_of(choice.cls).items():
        where = _path_of(name, spec, path)
        with mistakes.noted():
            if name in choice.values and _holds_parts(argument.annotation):
                completed[name] = _map_parts(complete, argument.annotation, choice.values[name], where)
            elif name in choice.values:
                validated(argument.annotation, choice.values[name], where)
                completed[name] = choice.values[name]
            elif name not in SUPPLIED and _is_statable(argument):
                completed[name] = json.loads(json.dumps(argument.default))
    mistakes.raise_any()
    return completed["parts"] if isinstance(spec, list) else completed


def class_of[T](kind: type[T], spec: Any, path: str = "") -> type[T]:
    """The class that a spec names, for asking what it can do without building it."""
    with errors_placed_at(path):
        return _named_class(kind, spec, path).cls


def _choose(kind: type[Any], spec: Any, path: str, mistakes: Mistakes) -> _Choice:
    """Finds the class, checks the keys against its constructor, and fills in the parts that it has by default."""
    with errors_placed_at(path):
        choice = _named_class(kind, spec, path)
    arguments = arguments_of(choice.cls)
    open_keys = [name for name in arguments if name not in SUPPLIED]
    values = {key: value for key, value in choice.values.items() if key in open_keys}
    unknown = [key for key in choice.values if key not in open_keys]
    complaints = [_complaint(key, choice, open_keys) for key in unknown]
    for key, complaint in zip(unknown, complaints, strict=True):
        mistakes.add(_join(path, key), complaint)
    for name in open_keys:
        default = arguments[name].default
        is_misspelt = any(f"did you mean '{name}'" in complaint for complaint in complaints)
        if isinstance(default, DefaultPart) and values.get(name) is None:
            values[name] = default.spec
        elif arguments[name].required and name not in values and not is_misspelt:
            mistakes.add(_join(path, name), "this key is required")
    return choice._replace(values=values)


def _complaint(key: str, choice: _Choice, open_keys: list[str]) -> str:
    if key in SUPPLIED and key in arguments_of(choice.cls):
        return "the builder supplies this; remove it from the config"
    if advice := advice_on_key(key, choice.name):
        return advice
    hint = near_miss(key, open_keys)
    return f"unknown key. Known keys: {', '.join(open_keys) or 'none'}." if hint == "." else f"unknown key{hint}"


def _named_class(kind: type[Any], spec: Any, path: str) -> _Choice:
    if not issubclass(kind, Registrable):
        if not isinstance(spec, dict):
            raise ConfigError(f"expected an object, got {shown(spec)}")
        return _Choice(kind, None, spec)
    if isinstance(spec, str):
        spec = {"type": spec}
    elif isinstance(spec, list) and kind.list_type:
        spec = {"type": kind.list_type, "parts": spec}
    if not isinstance(spec, dict):
        raise ConfigError(f"expected a {kind.__name__}: a name, or an object with a 'type'; got {shown(spec)}")
    values = dict(spec)
    name = values.pop("type", kind.default_type)
    if not isinstance(name, str):
        raise mistake_at(_join(path, "type"), f"name one of: {', '.join(kind.registered())}")
    return _Choice(kind.by_name(name), name, values)


def _is_statable(argument: Argument) -> bool:
    """Whether a config could give the default. A plugin's may be a function, say, and then stays its own affair."""
    if _holds_parts(argument.annotation):
        return argument.default is None and type(None) in typing.get_args(argument.annotation)
    try:
        json.dumps(argument.default, allow_nan=False)
        return bool(validated(argument.annotation, argument.default, "") == argument.default)
    except (TypeError, ValueError, ConfigError, PydanticUserError):
        return False


def _supplied_value(name: str, argument: Argument, supplied: Mapping[str, Any]) -> Any:
    value, annotation = supplied.get(name), argument.annotation
    if value is None and not argument.required:
        return argument.default
    if value is None:
        reason = ": the question is not encoded yet" if name.startswith("query") else ""
        raise ConfigError(f"this part needs '{name}', which is not known at this place{reason}")
    if name == "inputs" and isinstance(annotation, type) and not isinstance(value, annotation):
        raise ConfigError(f"this part reads {annotation.__name__}, but the featurizer gives {type(value).__name__}")
    return value


def _map_parts(function: Callable[[Any, Any, str], Any], annotation: Any, value: Any, path: str) -> Any:
    """Applies the function to each part in a value, which may be a list or a dict of them, null, or else a text."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        if isinstance(value, str | None) and type(value) in members:
            return value
        return _map_parts(function, next(filter(_holds_parts, members)), value, path)
    if origin not in (list, dict):
        return function(annotation, value, path)
    mistakes, mapped = Mistakes(), {}
    items = enumerate(validated(list, value, path)) if origin is list else validated(dict, value, path).items()
    for key, item in items:
        with mistakes.noted():
            where = f"{path}[{key}]" if origin is list else _join(path, str(key))
            mapped[key] = _map_parts(function, members[-1], item, where)
    mistakes.raise_any()
    return list(mapped.values()) if origin is list else mapped


def _holds_parts(annotation: Any) -> bool:
    if typing.get_origin(annotation) is None:
        is_class = isinstance(annotation, type)
        return is_class and (issubclass(annotation, Registrable) or dataclasses.is_dataclass(annotation))
    return typing.get_origin(annotation) is Lazy or any(map(_holds_parts, typing.get_args(annotation)))


def _path_of(name: str, spec: Any, path: str) -> str:
    """A list in a config has no `parts` key, so its members are placed by index alone."""
    return path if isinstance(spec, list) else _join(path, name)


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
