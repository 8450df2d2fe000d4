"""Names for parts, so that a config can ask for them."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from mc_plugins.config.allennlp import advice_on_type
from mc_plugins.config.plugins import load_installed_plugins
from mc_plugins.errors import ConfigError, near_miss


class Registrable:
    """A direct subclass is a kind of part, with a registry of its own.

    `default_type` is the part that a config gets when it names none. `list_type` names the part that a
    list in a config stands for; that part takes the list as its `parts` argument.
    """

    default_type: ClassVar[str | None] = None
    list_type: ClassVar[str | None] = None
    _parts: ClassVar[dict[str, type[Any]]]
    _yielding: ClassVar[set[str]]
    _kind: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if Registrable in cls.__bases__:
            cls._parts = {}
            cls._yielding = set()
            cls._kind = cls.__name__

    @classmethod
    def register[Part: type](cls, name: str, yields: bool = False) -> Callable[[Part], Part]:
        """A part that `yields` gives its name up to a plugin's, which may have had it first and be in saved models."""

        def add(part: Part) -> Part:
            if not issubclass(part, cls):
                raise ConfigError(f"{part.__name__} must extend {cls.__name__} to be registered as one")
            taken = part if name in cls._yielding else cls._parts.get(name, part)
            if (taken.__module__, taken.__qualname__) != (part.__module__, part.__qualname__):
                raise ConfigError(f"the {cls._kind} name '{name}' is taken by {taken.__module__}.{taken.__name__}")
            cls._parts[name] = part
            if yields:
                cls._yielding.add(name)
            else:
                cls._yielding.discard(name)
            return part

        return add

    @classmethod
    def by_name(cls, name: str) -> type[Self]:
        # Plugins may import torch, so they load only when the parts at hand do not suffice.
        if name not in cls._parts or name in cls._yielding:
            load_installed_plugins()
        if name not in cls._parts:
            if advice := advice_on_type(cls._kind, name):
                raise ConfigError(advice)
            raise ConfigError(
                f"unknown {cls._kind} '{name}'{near_miss(name, cls._parts)} Known: {', '.join(sorted(cls._parts))}. "
                "If it is a plugin's, install the plugin or pass --include-package."
            )
        return cls._parts[name]

    @classmethod
    def registered(cls) -> dict[str, type[Self]]:
        load_installed_plugins()
        return dict(sorted(cls._parts.items()))
