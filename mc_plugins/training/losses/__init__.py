"""What training minimises."""

from mc_plugins.training.losses import shared_softmax, soft_targets, spans
from mc_plugins.training.losses.loss import Loss, Positions
from mc_plugins.training.losses.spans import SpanLoss

__all__ = ["Loss", "Positions", "SpanLoss", "shared_softmax", "soft_targets", "spans"]
