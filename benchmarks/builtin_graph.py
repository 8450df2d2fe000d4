"""Writes the graph that ships with `builtin`. Run it after changing its weights or what one of its parts computes."""

from mc_plugins.archive import Archive
from mc_plugins.backends.conversion import Conversion
from mc_plugins.backends.trained import Trained
from mc_plugins.sources.locations import BUILTIN_GRAPH, BUILTIN_MODEL

if __name__ == "__main__":
    builtin = Archive.read(BUILTIN_MODEL)
    Conversion(Trained(builtin.spec, builtin.only_network), int8=False).convert().write(BUILTIN_GRAPH)
