"""The registry of parts, and the builder that assembles them from Jsonnet."""

from mc_plugins.config.builder import Lazy, build
from mc_plugins.config.registry import Registrable

__all__ = ["Lazy", "Registrable", "build"]
