"""An example plugin: a convolutional encoder, and a reader of passages whose answers are in brackets."""

import re
from collections.abc import Iterator
from pathlib import Path

import torch
from overrides import override
from pydantic import NonNegativeInt
from torch import Tensor, nn

from mc_plugins import Answer, Example
from mc_plugins.data import DatasetReader
from mc_plugins.errors import DataError
from mc_plugins.nn import Query, Seq2SeqEncoder
from mc_plugins.nn.maps import offer_map


@Seq2SeqEncoder.register("gated_convolution")
class GatedConvolution(Seq2SeqEncoder):
    """Adds a gated convolution over `reach` tokens on each side."""

    def __init__(self, input_dim: int, reach: NonNegativeInt = 2) -> None:
        super().__init__(output_dim=input_dim)
        self.convolution = nn.Conv1d(input_dim, 2 * input_dim, 2 * reach + 1, padding=reach)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        real = x * mask.unsqueeze(-1)  # Padding holds arbitrary values, which its neighbours must not see.
        value, gate = self.convolution(real.transpose(1, 2)).transpose(1, 2).chunk(2, dim=-1)
        offer_map("convolution gate", lambda: torch.sigmoid(gate).mean(-1))
        return x + torch.sigmoid(gate) * value


@DatasetReader.register("bracketed")
class BracketedReader(DatasetReader):
    """Lines of `question | a passage with [the answer] in brackets`."""

    @override
    def read(self, path: str) -> Iterator[Example]:
        for number, line in enumerate(Path(path).read_text(encoding="utf-8-sig").splitlines(), start=1):
            if parts := re.fullmatch(r"(.+?) \| (.*)\[(.+)\](.*)", line):
                question, before, answer, after = parts.groups()
                yield Example(number, question, before + answer + after, (Answer(answer, len(before)),))
            elif line.strip():
                raise DataError(f"{path}, line {number}: expected 'question | passage with [answer]'")
