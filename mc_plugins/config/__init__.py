"""The registry of parts, and the builder that assembles them from Jsonnet."""

from mc_plugins.config.arguments import default_part
from mc_plugins.config.builder import Lazy, build, complete
from mc_plugins.config.constraints import Probability, Rate, Regex
from mc_plugins.config.registry import Registrable

__all__ = ["Lazy", "Probability", "Rate", "Regex", "Registrable", "build", "complete", "default_part"]
