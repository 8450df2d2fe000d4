"""Importing bm25s without its side effect on a GPU."""

import functools
import sys
from types import ModuleType


@functools.cache
def import_bm25s() -> ModuleType:
    """Where JAX is installed, importing bm25s starts it, and JAX takes three quarters of every GPU's memory."""
    modules: dict[str, ModuleType | None] = sys.modules  # type: ignore[assignment]
    jax = {name: modules.get(name) for name in ("jax", "jax.lax")}
    modules.update(dict.fromkeys(jax))  # Importing these now fails, and bm25s does without.
    try:
        import bm25s
    finally:
        for name, module in jax.items():
            if module is None:
                modules.pop(name, None)
            else:
                modules[name] = module
    return bm25s
