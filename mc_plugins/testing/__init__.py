"""The checks that this package's own parts pass, for the authors of plugins.

Each raises `AssertionError` with the reason, so it can be the whole body of a test.
"""

from mc_plugins.testing.models import (
    ODD_TEXTS,
    check_batch_independence,
    check_encoder,
    check_gradients,
    check_model,
    check_reader,
    check_trains_saves_and_loads,
)
from mc_plugins.testing.tiny import TINY_DATA, TINY_VECTORS, tiny_config
from mc_plugins.testing.training_parts import check_augmentation, check_callback, check_loss, check_metric

__all__ = [
    "ODD_TEXTS",
    "TINY_DATA",
    "TINY_VECTORS",
    "check_augmentation",
    "check_batch_independence",
    "check_callback",
    "check_encoder",
    "check_gradients",
    "check_loss",
    "check_metric",
    "check_model",
    "check_reader",
    "check_trains_saves_and_loads",
    "tiny_config",
]
