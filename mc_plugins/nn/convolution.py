"""Convolution over tokens."""

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor, nn

from mc_plugins.errors import ConfigError
from mc_plugins.nn.encoder import Query, Seq2SeqEncoder
from mc_plugins.nn.feedforward import glorot_linear


@Seq2SeqEncoder.register("token_convolution", yields=True)
class TokenConvolution(Seq2SeqEncoder):
    """A convolution over `width` tokens, then a ReLU. `num_filters` defaults to the input's width.

    A `separable` one filters each feature alone and then mixes the features, with far fewer weights.
    """

    def __init__(
        self, input_dim: int, num_filters: PositiveInt | None = None, width: PositiveInt = 5, separable: bool = False
    ) -> None:
        if width % 2 == 0:
            raise ConfigError(f"width is {width}, but it must be odd, so that each token is in the middle")
        super().__init__(output_dim=num_filters or input_dim)
        if separable:
            self.filters = nn.Conv1d(input_dim, input_dim, width, padding=width // 2, groups=input_dim, bias=False)
        else:
            self.filters = nn.Conv1d(input_dim, self.output_dim, width, padding=width // 2)
        self.mix = glorot_linear(input_dim, self.output_dim) if separable else nn.Identity()

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        real = x * mask.unsqueeze(-1)
        return torch.relu(self.mix(self.filters(real.transpose(1, 2)).transpose(1, 2)))
