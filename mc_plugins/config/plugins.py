"""Loading the packages that register parts of their own."""

import functools
import importlib
import sys
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path

from mc_plugins.errors import ConfigError

ENTRY_POINT_GROUP = "mc_plugins"


@functools.cache
def load_installed_plugins() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise ConfigError(f"the installed plugin '{entry.name}' failed to load: {error!r}") from error


def include_packages(names: Iterable[str]) -> None:
    """Imports modules that the user named, looking last in the working directory."""
    for name in names:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            importlib.import_module(name)
        except Exception as error:
            raise ConfigError(f"--include-package {name}: {type(error).__name__}: {error}") from error
