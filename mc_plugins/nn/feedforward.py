"""Encoders that treat each token alone."""

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor, nn

from mc_plugins.nn.encoder import Query, Seq2SeqEncoder


def glorot_linear(input_dim: int, output_dim: int, bias: bool = True) -> nn.Linear:
    """A linear layer that starts as TensorFlow's do, which both papers used."""
    layer = nn.Linear(input_dim, output_dim, bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


@Seq2SeqEncoder.register("highway")
class Highway(Seq2SeqEncoder):
    """Each layer gives g ∘ relu(W x) + (1 - g) ∘ x, with g = sigmoid(V x)."""

    def __init__(self, input_dim: int, num_layers: PositiveInt = 2) -> None:
        super().__init__(output_dim=input_dim)
        self.transforms = nn.ModuleList(glorot_linear(input_dim, input_dim) for _ in range(num_layers))
        self.gates = nn.ModuleList(glorot_linear(input_dim, input_dim) for _ in range(num_layers))

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        for transform, gate in zip(self.transforms, self.gates, strict=True):
            x = x + torch.sigmoid(gate(x)) * (torch.relu(transform(x)) - x)
        return x


@Seq2SeqEncoder.register("linear")
class Linear(Seq2SeqEncoder):
    """Projects each token to `output_dim`."""

    def __init__(self, input_dim: int, output_dim: PositiveInt) -> None:
        super().__init__(output_dim=output_dim)
        self.layer = glorot_linear(input_dim, output_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return self.layer(x)


@Seq2SeqEncoder.register("feed_forward", yields=True)
class FeedForward(Seq2SeqEncoder):
    """W2 relu(W1 x), as wide as its input."""

    def __init__(self, input_dim: int, hidden_size: PositiveInt) -> None:
        super().__init__(output_dim=input_dim)
        self.hidden = glorot_linear(input_dim, hidden_size)
        self.output = glorot_linear(hidden_size, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return self.output(torch.relu(self.hidden(x)))


@Seq2SeqEncoder.register("layer_norm")
class LayerNorm(Seq2SeqEncoder):
    """Normalises each token's features."""

    def __init__(self, input_dim: int) -> None:
        super().__init__(output_dim=input_dim)
        self.norm = nn.LayerNorm(input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return self.norm(x)
