"""Builds objects from JSON, checking each argument against the constructor's annotation."""

import dataclasses
import inspect
import json
import types
import typing
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from mc_plugins.config.registry import Registrable
from mc_plugins.errors import ConfigError, near_miss

T = TypeVar("T")

SUPPLIED = frozenset({"input_dim", "query_dim", "inputs", "tied"})
"""Constructor arguments that come from the enclosing part, never from a config."""


class PlacedError(ConfigError):
    """A config error that already names its path."""

    def __init__(self, path: str, message: str) -> None:
        super().__init__(f"{path}: {message}" if path else message)


class Argument(NamedTuple):
    annotation: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


@dataclasses.dataclass(frozen=True)
class Lazy(Generic[T]):
    """A part that waits for its widths: `encoder(input_dim=200)` builds it.

    Whatever the enclosing part was supplied is passed on, unless the call replaces it.
    """

    kind: type[T]
    spec: Any
    path: str
    supplied: Mapping[str, Any]

    def __call__(self, **supplied: Any) -> T:
        return build(self.kind, self.spec, self.path, **{**self.supplied, **supplied})


def arguments_of(cls: type[Any]) -> dict[str, Argument]:
    hints = typing.get_type_hints(cls if dataclasses.is_dataclass(cls) else cls.__init__, include_extras=True)
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    return {
        parameter.name: Argument(hints.get(parameter.name, Any), parameter.default)
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def build(kind: type[T], spec: Any, path: str = "", **supplied: Any) -> T:
    """Builds a registered part of `kind`, or `kind` itself if it is a plain class, from its config."""
    try:
        cls, values = _choose(kind, spec, path)
        arguments = arguments_of(cls)
        open_keys = [name for name in arguments if name not in SUPPLIED]
        for key in values:
            if key in SUPPLIED and key in arguments:
                raise PlacedError(_join(path, key), "the builder supplies this; remove it from the config")
            if key not in open_keys:
                known = f" Known keys: {', '.join(open_keys) or 'none'}."
                hint = near_miss(key, open_keys)
                raise PlacedError(_join(path, key), f"unknown key{hint}{known if hint == '.' else ''}")
        built = {}
        for name, argument in arguments.items():
            # A list in a config has no `parts` key, so its members are placed by index alone.
            where = path if isinstance(spec, list) else _join(path, name)
            if name in SUPPLIED:
                built[name] = _supplied_value(name, argument.annotation, supplied)
            elif name in values:
                built[name] = _convert(argument.annotation, values[name], where, supplied)
            elif argument.required:
                raise PlacedError(where, "this key is required")
        return cls(**built)
    except PlacedError:
        raise
    except ConfigError as error:
        raise PlacedError(path, str(error)) from error


def _choose(kind: type[T], spec: Any, path: str) -> tuple[type[T], dict[str, Any]]:
    """The class that a config names, and the values for its constructor."""
    if not issubclass(kind, Registrable):
        if not isinstance(spec, dict):
            raise ConfigError(f"expected an object, got {_shown(spec)}")
        return kind, spec
    if isinstance(spec, str):
        spec = {"type": spec}
    elif isinstance(spec, list) and kind.list_type:
        spec = {"type": kind.list_type, "parts": spec}
    if not isinstance(spec, dict):
        raise ConfigError(f"expected a {kind.__name__}: a name, or an object with a 'type'; got {_shown(spec)}")
    values = dict(spec)
    name = values.pop("type", kind.default_type)
    if not isinstance(name, str):
        raise PlacedError(_join(path, "type"), f"name one of: {', '.join(kind.registered())}")
    return kind.by_name(name), values


def _supplied_value(name: str, annotation: Any, supplied: Mapping[str, Any]) -> Any:
    value = supplied.get(name)
    if value is None:
        reason = ": the question is not encoded yet" if name.startswith("query") else ""
        raise ConfigError(f"this part needs '{name}', which is not known at this place{reason}")
    if name == "inputs" and isinstance(annotation, type) and not isinstance(value, annotation):
        raise ConfigError(f"this part reads {annotation.__name__}, but the featurizer gives {type(value).__name__}")
    return value


def _convert(annotation: Any, value: Any, path: str, supplied: Mapping[str, Any]) -> Any:
    if not _holds_parts(annotation):
        return _validate(annotation, value, path)
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Lazy:
        return Lazy(members[0], value, path, supplied)
    if origin in (typing.Union, types.UnionType):
        if value is None and type(None) in members:
            return None
        return _convert(members[0], value, path, supplied)
    if origin is list:
        items = _validate(list[Any], value, path)
        return [_convert(members[0], item, f"{path}[{index}]", supplied) for index, item in enumerate(items)]
    if origin is dict:
        named = _validate(dict[str, Any], value, path)
        return {key: _convert(members[1], item, _join(path, key), supplied) for key, item in named.items()}
    return build(annotation, value, path, **supplied)


def _holds_parts(annotation: Any) -> bool:
    if typing.get_origin(annotation) is None:
        is_class = isinstance(annotation, type)
        return is_class and (issubclass(annotation, Registrable) or dataclasses.is_dataclass(annotation))
    return typing.get_origin(annotation) is Lazy or any(map(_holds_parts, typing.get_args(annotation)))


def _validate(annotation: Any, value: Any, path: str) -> Any:
    try:
        # As JSON, strict checking takes a list for a tuple, but not "5" or true for a number.
        return TypeAdapter(annotation).validate_json(json.dumps(value), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Input ")
        raise PlacedError(path, f"{problem}, got {_shown(value)}") from error


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."
