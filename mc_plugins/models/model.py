"""The contract of a model."""

from torch import nn

from mc_plugins.config import Registrable
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.embedders import Tensors


class Model(nn.Module, Registrable):
    """Maps a featurizer's batch to a start and an end logit for each passage token."""

    default_type = "staged"

    def forward(self, batch: Tensors) -> SpanLogits:
        raise NotImplementedError
