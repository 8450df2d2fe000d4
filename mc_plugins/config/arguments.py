"""What a constructor takes: each argument's annotation and default, and the check of a plain value against them."""

import dataclasses
import functools
import inspect
import json
import typing
from typing import Any

from pydantic import TypeAdapter, ValidationError

from mc_plugins.config.mistakes import mistake_at

SUPPLIED = frozenset({"input_dim", "query_dim", "inputs", "tied"})
"""Constructor arguments that come from the enclosing part, never from a config."""


@dataclasses.dataclass(frozen=True)
class DefaultPart:
    spec: Any


def default_part(spec: Any) -> Any:
    """The default of an argument that is a part, written as in a config. The builder builds it like a given one."""
    return DefaultPart(spec)


@dataclasses.dataclass(frozen=True)
class Argument:
    annotation: Any
    default: Any

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


@functools.cache
def arguments_of(cls: type[Any]) -> dict[str, Argument]:
    hints = typing.get_type_hints(cls if dataclasses.is_dataclass(cls) else cls.__init__, include_extras=True)
    parameters = list(inspect.signature(cls.__init__).parameters.values())[1:]
    defaults = {parameter.name: parameter.default for parameter in parameters} | _made_defaults(cls)
    return {
        parameter.name: Argument(hints.get(parameter.name, Any), defaults[parameter.name])
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _made_defaults(cls: type[Any]) -> dict[str, Any]:
    """The defaults that a dataclass gets from factories. An empty section stands for one with all of its defaults."""
    defaults: dict[str, Any] = {}
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if field.default_factory is field.type and dataclasses.is_dataclass(field.type):
            defaults[field.name] = DefaultPart({})
        elif field.default_factory is not dataclasses.MISSING:
            defaults[field.name] = field.default_factory()
    return defaults


def validated(annotation: Any, value: Any, path: str) -> Any:
    """A JSON value as the Python value that the annotation asks for."""
    try:
        # As JSON, strict checking takes a list for a tuple, but not "5" or true for a number.
        return _adapter(annotation).validate_json(json.dumps(value), strict=True)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Input ").removeprefix("Value error, ")
        raise mistake_at(path, f"{problem}, got {shown(value)}") from error


def _adapter(annotation: Any) -> TypeAdapter[Any]:
    try:
        return _cached_adapter(annotation)
    except TypeError:  # A constraint in the annotation cannot be hashed.
        return TypeAdapter(annotation)


_cached_adapter = functools.cache(TypeAdapter)


def shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else text[:57] + "..."
