"""The contract of a model."""

from collections.abc import Sequence

from torch import nn

from mc_plugins.config import Registrable
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.embedders import Tensors


class Model(nn.Module, Registrable):
    """Maps a featurizer's batch to a start and an end logit for each passage token."""

    default_type = "staged"
    untrained_weights: Sequence[str] = ()
    """In a model that is built from pretrained weights, the names of those that it did not find."""

    def forward(self, batch: Tensors) -> SpanLogits:
        raise NotImplementedError
