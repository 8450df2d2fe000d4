"""From encoded tokens to the scores of where an answer starts and ends."""

from typing import NamedTuple

import torch
from overrides import override
from torch import Tensor, nn

from mc_plugins.config import Lazy, Rate, Registrable
from mc_plugins.nn.dropout import dropout
from mc_plugins.nn.encoder import Query, Seq2SeqEncoder, require_same_width
from mc_plugins.nn.feedforward import glorot_linear
from mc_plugins.nn.masking import masked_softmax
from mc_plugins.types import Inputs


class SpanLogits(NamedTuple):
    """[batch, tokens] each. The position of no answer, before the first token, always scores zero."""

    start: Tensor
    end: Tensor


class SpanHead(nn.Module, Registrable):
    """Maps [batch, tokens, input_dim] to logits.

    A head that `reads_question` is called with the `Query` as a third argument, and can be given `query_dim`. So can
    the encoders inside it.
    """

    reads_question = False

    def forward(self, x: Tensor, mask: Tensor) -> SpanLogits:
        raise NotImplementedError


def no_query(x: Tensor, mask: Tensor) -> Query:
    """What an encoder is handed at a place where the builder has given it no `query_dim`."""
    return Query(x[:, :0, :0], mask[:, :0], x[:, 0, :0])


class Pointer(nn.Module):
    """One logit for each token from several inputs, as a linear layer over their concatenation would give."""

    def __init__(self, *widths: int, rate: float = 0.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(glorot_linear(sum(widths), 1).weight.detach()[0])
        self.widths = list(widths)
        self.rate = rate

    def forward(self, *inputs: Tensor) -> Tensor:
        # A product and a sum: a matrix kernel is many times slower with a single output.
        terms = [
            (dropout(x, self.rate, self.training) * weight.to(x.dtype)).sum(-1).float()
            for x, weight in zip(inputs, self.weight.split(self.widths), strict=True)
        ]
        return sum(terms[1:], terms[0])


@SpanHead.register("pointer")
class PointerHead(SpanHead):
    """Linear start and end scores. With an `end_encoder` that is a GRU, these are paper 1's equations 11 and 12."""

    reads_question = True

    def __init__(self, input_dim: int, end_encoder: Lazy[Seq2SeqEncoder] | None = None) -> None:
        super().__init__()
        self.end_encoder = end_encoder(input_dim=input_dim) if end_encoder else None
        self.start = Pointer(input_dim)
        self.end = Pointer(self.end_encoder.output_dim if self.end_encoder else input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query | None = None) -> SpanLogits:
        for_end = self.end_encoder(x, mask, query) if self.end_encoder else x
        return SpanLogits(self.start(x), self.end(for_end))


@SpanHead.register("bidaf")
class BidafHead(SpanHead):
    """BiDAF's modelling and output layers.

    M = modelling(G), and the start reads [M; G]. With a as M averaged under the start distribution, the end
    reads [end_encoder([G; M; a; M ∘ a]); G].
    """

    reads_question = True

    def __init__(
        self, input_dim: int, modelling: Seq2SeqEncoder, end_encoder: Lazy[Seq2SeqEncoder], dropout: Rate = 0.0
    ) -> None:
        super().__init__()
        self.modelling = modelling
        self.start = Pointer(modelling.output_dim, input_dim, rate=dropout)
        self.end_encoder = end_encoder(input_dim=input_dim + 3 * modelling.output_dim)
        self.end = Pointer(self.end_encoder.output_dim, input_dim, rate=dropout)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query | None = None) -> SpanLogits:
        modelled = self.modelling(x, mask, query)
        start = self.start(modelled, x)
        at_start = masked_softmax(start, mask).unsqueeze(1).to(modelled.dtype) @ modelled  # [batch, 1, dim]
        joined = torch.cat([x, modelled, at_start.expand_as(modelled), modelled * at_start], dim=-1)
        return SpanLogits(start, self.end(self.end_encoder(joined, mask, query), x))


@SpanHead.register("bilinear_pointer", yields=True)
class BilinearPointer(SpanHead):
    """DrQA's output: a token's score is xᵀ W q, for the question's summary q, with one W for each side of the span."""

    reads_question = True

    def __init__(self, input_dim: int, query_dim: int) -> None:
        super().__init__()
        self.start = glorot_linear(query_dim, input_dim)
        self.end = glorot_linear(query_dim, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query | None = None) -> SpanLogits:
        assert query
        start, end = ((x * side(query.summary).unsqueeze(1)).sum(-1).float() for side in (self.start, self.end))
        return SpanLogits(start, end)


@SpanHead.register("qanet", yields=True)
class QanetHead(SpanHead):
    """QANet's output. One encoder runs three times, for M0, M1 and M2. The start reads [M0; M1], the end [M0; M2]."""

    reads_question = True

    def __init__(self, input_dim: int, modelling: Seq2SeqEncoder) -> None:
        require_same_width(input=input_dim, output_of_modelling=modelling.output_dim)
        super().__init__()
        self.modelling = modelling
        self.start = Pointer(input_dim, input_dim)
        self.end = Pointer(input_dim, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query | None = None) -> SpanLogits:
        first = self.modelling(x, mask, query)
        second = self.modelling(first, mask, query)
        third = self.modelling(second, mask, query)
        return SpanLogits(self.start(first, second), self.end(first, third))


@SpanHead.register("positional")
class PositionalHead(SpanHead):
    """A weight vector for each position of the window: how paper 1's initial model points without tokens."""

    def __init__(self, input_dim: int, inputs: Inputs) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.randn(2, inputs.window_tokens, input_dim) * 0.01)

    @override
    def forward(self, x: Tensor, mask: Tensor) -> SpanLogits:
        start, end = ((x * weights[: x.shape[1]]).sum(-1) for weights in self.weights)
        return SpanLogits(start, end)
