"""Dropout, with masks that are cheap on a CPU."""

import torch
from overrides import override
from torch import Tensor
from torch.nn import functional

from mc_plugins.config import Rate
from mc_plugins.nn.encoder import Query, Seq2SeqEncoder

_POOL = 1 << 15


def dropout(x: Tensor, rate: float, training: bool) -> Tensor:
    """Zeroes each element with probability `rate`, and scales the rest to keep the mean.

    A CPU draws random numbers some fifty times slower than it multiplies. So a large mask takes each of its
    rows from a random place in one fresh run of draws, which leaves each row's elements independent.
    """
    if not training or not rate:
        return x
    if x.device.type != "cpu" or x.numel() < 2 * _POOL:
        return functional.dropout(x, rate)
    width = x.shape[-1]
    pool = (torch.rand(_POOL + width) >= rate).to(x.dtype) / (1 - rate)
    places = torch.randint(_POOL, (x.numel() // width,))
    return x * pool.unfold(0, width, 1).index_select(0, places).view(x.shape)


@Seq2SeqEncoder.register("dropout")
class Dropout(Seq2SeqEncoder):
    """Dropout. With `shared_over_time`, a row loses the same features at every token."""

    def __init__(self, input_dim: int, rate: Rate, shared_over_time: bool = False) -> None:
        super().__init__(output_dim=input_dim)
        self.rate = rate
        self.shared_over_time = shared_over_time

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        if self.shared_over_time and self.training:
            return x * functional.dropout(torch.ones_like(x[:, :1]), self.rate)
        return dropout(x, self.rate, self.training)
