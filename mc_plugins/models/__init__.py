"""Whole networks, from a batch to span logits. Loss, metrics and strings live elsewhere."""

from mc_plugins.models import staged, transformer
from mc_plugins.models.model import Model

__all__ = ["Model", "staged", "transformer"]
