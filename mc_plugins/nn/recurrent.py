"""LSTMs and GRUs on dense batches.

Each direction is a dense one-way call: on a CPU, packed sequences miss the fused LSTM kernel and make the
backward pass several times slower.
"""

from typing import Any

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from mc_plugins.nn.encoder import Query, Seq2SeqEncoder, second_half
from mc_plugins.nn.gru_scan import gru_scan
from mc_plugins.nn.masking import Reversal, in_compute_dtype


class Recurrent(Seq2SeqEncoder):
    """One layer. Its output is the forward states, joined with the backward ones if there are any."""

    def __init__(self, cell: type[nn.LSTM | nn.GRU], input_dim: int, hidden_size: int, bidirectional: bool) -> None:
        super().__init__(output_dim=hidden_size * (1 + bidirectional))
        directions: list[Any] = [cell(input_dim, hidden_size) for _ in range(1 + bidirectional)]
        self.directions: Any = nn.ModuleList(directions)
        for rnn in directions:
            # Glorot's range over the joined input and state, as in TensorFlow's cells.
            bound = (6 / (input_dim + hidden_size + len(rnn.weight_hh_l0))) ** 0.5
            for weight in (rnn.weight_ih_l0, rnn.weight_hh_l0):
                nn.init.uniform_(weight, -bound, bound)
            for bias in (rnn.bias_ih_l0, rnn.bias_hh_l0):
                nn.init.zeros_(bias)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        x = in_compute_dtype(x)
        if len(self.directions) == 1:
            return self.run([x.transpose(0, 1)])[0].transpose(0, 1)
        reversal = Reversal(mask)
        forward, backward = self.run([x.transpose(0, 1), reversal.apply(x)])
        return torch.cat([forward.transpose(0, 1), reversal.undo(backward)], dim=-1)

    @override
    def backward_features(self, of_input: list[bool]) -> list[bool]:
        return second_half(self.output_dim) if len(self.directions) == 2 else [False] * self.output_dim

    def run(self, sequences: list[Tensor]) -> list[Tensor]:
        """Each direction's states over its own [tokens, batch, dim] input."""
        return [_states(rnn, sequence) for rnn, sequence in zip(self.directions, sequences, strict=True)]


def _states(rnn: nn.RNNBase, sequence: Tensor) -> Tensor:
    """cuDNN gets fp32. Given bf16, older versions are passed over for a loop, and autocast may pick fp16."""
    if not sequence.is_cuda:
        return rnn(sequence)[0]
    with torch.autocast("cuda", enabled=False):
        states = rnn(sequence.float())[0]
    return states.to(sequence.dtype)


@Seq2SeqEncoder.register("lstm")
class Lstm(Recurrent):
    """An LSTM layer of `hidden_size` in each direction."""

    def __init__(
        self, input_dim: int, hidden_size: PositiveInt, bidirectional: bool = True, forget_bias: float = 1.0
    ) -> None:
        super().__init__(nn.LSTM, input_dim, hidden_size, bidirectional)
        for rnn in self.directions:
            nn.init.constant_(rnn.bias_ih_l0[hidden_size : 2 * hidden_size], forget_bias)


@Seq2SeqEncoder.register("gru")
class Gru(Recurrent):
    """A GRU layer of `hidden_size` in each direction."""

    def __init__(self, input_dim: int, hidden_size: PositiveInt, bidirectional: bool = True) -> None:
        super().__init__(nn.GRU, input_dim, hidden_size, bidirectional)

    @override
    def run(self, sequences: list[Tensor]) -> list[Tensor]:
        if sequences[0].device.type != "cpu" or torch.jit.is_tracing():  # type: ignore[attr-defined]
            return super().run(sequences)
        projected = [
            functional.linear(sequence, rnn.weight_ih_l0, rnn.bias_ih_l0)
            for rnn, sequence in zip(self.directions, sequences, strict=True)
        ]
        weight = torch.stack([rnn.weight_hh_l0 for rnn in self.directions])
        bias = torch.stack([rnn.bias_hh_l0 for rnn in self.directions])
        return list(gru_scan(torch.stack(projected, dim=1), weight, bias).unbind(1))
