"""The parts of a transformer block: positions and multi-head attention."""

from typing import Literal

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor
from torch.nn import functional

from mc_plugins.errors import ConfigError
from mc_plugins.nn.encoder import Query, Seq2SeqEncoder, question_width
from mc_plugins.nn.feedforward import glorot_linear
from mc_plugins.nn.maps import offer_map
from mc_plugins.nn.masking import masked_softmax

_LONGEST_WAVELENGTH = 10_000


@Seq2SeqEncoder.register("sinusoidal_positions", yields=True)
class SinusoidalPositions(Seq2SeqEncoder):
    """Adds sin(t / 10000^(i / width)) to each even feature i of token t, and the cosine to the feature after it."""

    frequencies: Tensor
    phases: Tensor

    def __init__(self, input_dim: int) -> None:
        super().__init__(output_dim=input_dim)
        feature = torch.arange(input_dim)
        is_odd = feature % 2
        self.register_buffer("frequencies", _LONGEST_WAVELENGTH ** ((is_odd - feature) / input_dim), persistent=False)
        self.register_buffer("phases", is_odd * torch.pi / 2, persistent=False)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        position = torch.arange(x.shape[1], device=x.device).unsqueeze(1)
        return x + torch.sin(position * self.frequencies + self.phases).to(x.dtype)


@Seq2SeqEncoder.register("multi_head_attention", yields=True)
class MultiHeadAttention(Seq2SeqEncoder):
    """Scaled dot-product attention in `num_heads` heads, over the text itself or over the question."""

    def __init__(
        self,
        input_dim: int,
        query_dim: int | None = None,
        num_heads: PositiveInt = 8,
        over: Literal["self", "question"] = "self",
    ) -> None:
        if input_dim % num_heads:
            raise ConfigError(f"num_heads is {num_heads}, which does not divide the input's width of {input_dim}")
        super().__init__(output_dim=input_dim)
        self.num_heads = num_heads
        self.head_dim = input_dim // num_heads
        self.over_question = over == "question"
        source_dim = question_width(query_dim) if self.over_question else input_dim
        self.asks = glorot_linear(input_dim, input_dim)
        self.keys = glorot_linear(source_dim, input_dim, bias=False)  # A softmax would cancel a bias.
        self.values = glorot_linear(source_dim, input_dim)
        self.mix = glorot_linear(input_dim, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        states, real = (query.states, query.mask) if self.over_question else (x, mask)
        asks, keys, values = map(self._heads, (self.asks(x), self.keys(states), self.values(states)))
        real = real[:, None, None, :]
        if self.over_question:
            offer_map("attention", lambda: masked_softmax(asks @ keys.mT * self.head_dim**-0.5, real).mean(1))
        attended = functional.scaled_dot_product_attention(asks, keys, values, real)
        return self.mix(attended.transpose(1, 2).flatten(2))

    def _heads(self, x: Tensor) -> Tensor:
        """[batch, heads, tokens, head_dim]."""
        return x.reshape(x.shape[0], x.shape[1], self.num_heads, self.head_dim).transpose(1, 2)
