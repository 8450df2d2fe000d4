"""Encoders that mix the question, or the rest of the passage, into each token."""

from typing import Literal

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor, nn

from mc_plugins.nn.encoder import Query, Seq2SeqEncoder, question_width, require_same_width
from mc_plugins.nn.feedforward import glorot_linear
from mc_plugins.nn.maps import offer_map
from mc_plugins.nn.masking import EXCLUDED, in_compute_dtype, masked_softmax


@Seq2SeqEncoder.register("bidaf_attention")
class BidirectionalAttention(Seq2SeqEncoder):
    """BiDAF's G = [p; ũ; p ∘ ũ; p ∘ p̃]: ũ attends over the question, p̃ over the passage."""

    def __init__(self, input_dim: int, query_dim: int) -> None:
        require_same_width(passage=input_dim, question=query_dim)
        super().__init__(output_dim=4 * input_dim)
        self.similarity = nn.Parameter(glorot_linear(3 * input_dim, 1).weight.detach().view(3, input_dim))

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        of_token, of_question, of_product = in_compute_dtype(self.similarity)
        # w · [p; u; p ∘ u] = p · (w3 ∘ u + w1) + w2 · u, so nothing is tiled to [batch, tokens, question, dim].
        keys = query.states * of_product + of_token
        scores = x @ keys.transpose(1, 2) + (query.states * of_question).sum(-1).unsqueeze(1)
        scores = scores.masked_fill(~query.mask.unsqueeze(1), EXCLUDED)  # [batch, tokens, question]
        weights = torch.softmax(scores, dim=-1)
        offer_map("attention", lambda: weights)
        question = weights @ query.states
        return torch.cat([x, question, x * question, x * self.attended_passage(x, mask, scores, weights)], dim=-1)

    def attended_passage(self, x: Tensor, mask: Tensor, scores: Tensor, weights: Tensor) -> Tensor:
        return masked_softmax(scores.amax(-1), mask).unsqueeze(1) @ x  # [batch, 1, dim]


@Seq2SeqEncoder.register("coattention", yields=True)
class Coattention(BidirectionalAttention):
    """QANet's attention: as BiDAF's, but each token has its own p̃, by way of the question words that it attends to."""

    @override
    def attended_passage(self, x: Tensor, mask: Tensor, scores: Tensor, weights: Tensor) -> Tensor:
        by_question_word = masked_softmax(scores.transpose(1, 2), mask.unsqueeze(1)) @ x  # [batch, question, dim]
        return weights @ by_question_word


@Seq2SeqEncoder.register("attention_mix")
class AttentionMix(Seq2SeqEncoder):
    """Paper 1's equations 5-7: Linear([C; P]), with C = softmax(P Qᵀ) Q or, if bilinear, softmax(P W Qᵀ) Q."""

    def __init__(self, input_dim: int, query_dim: int, similarity: Literal["dot", "bilinear"] = "dot") -> None:
        super().__init__(output_dim=input_dim)
        if similarity == "dot":
            require_same_width(passage=input_dim, question=query_dim)
        self.keys = nn.Identity() if similarity == "dot" else glorot_linear(query_dim, input_dim, bias=False)
        self.mix = glorot_linear(query_dim + input_dim, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        weights = masked_softmax(x @ self.keys(query.states).transpose(1, 2), query.mask.unsqueeze(1))
        offer_map("attention", lambda: weights)
        return self.mix(torch.cat([weights @ query.states, x], dim=-1))


@Seq2SeqEncoder.register("summary_mix")
class SummaryMix(Seq2SeqEncoder):
    """Paper 1's equations 8 and 9: Linear([P ∘ s; P]), where s is the question's summary or the memory."""

    def __init__(self, input_dim: int, query_dim: int) -> None:
        require_same_width(passage=input_dim, summary=query_dim)
        super().__init__(output_dim=input_dim)
        self.mix = glorot_linear(2 * input_dim, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return self.mix(torch.cat([x * query.summary.unsqueeze(1), x], dim=-1))


@Seq2SeqEncoder.register("summary_only")
class SummaryOnly(Seq2SeqEncoder):
    """Puts the summary in every token's place, so that nothing of the token is left."""

    def __init__(self, query_dim: int) -> None:
        super().__init__(output_dim=query_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return query.summary.unsqueeze(1).expand(-1, x.shape[1], -1)


@Seq2SeqEncoder.register("fused_attention")
class FusedAttention(Seq2SeqEncoder):
    """Scaled dot-product attention a over the question, or the text's own other tokens; then Linear([a; x ∘ a]).

    `over: 'self'` works in any encoder, the question's too. `passage` is another name for it.
    """

    def __init__(
        self,
        input_dim: int,
        query_dim: int | None = None,
        over: Literal["question", "self", "passage"] = "question",
        key_dim: PositiveInt = 64,
    ) -> None:
        super().__init__(output_dim=input_dim)
        if over == "question":
            require_same_width(passage=input_dim, question=question_width(query_dim))
        self.over_question = over == "question"
        self.scale = key_dim**-0.5
        self.asks = glorot_linear(input_dim, key_dim)
        self.keys = glorot_linear(input_dim, key_dim, bias=False)
        # Starting alike, the two projections make a token attend to tokens like itself from the first step.
        self.keys.weight.data.copy_(self.asks.weight)
        self.mix = glorot_linear(2 * input_dim, input_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        states, real = (query.states, query.mask) if self.over_question else (x, mask)
        scores = self.asks(x) @ (self.keys(states) * self.scale).transpose(1, 2)
        scores = scores + (~real).unsqueeze(1).to(scores.dtype) * EXCLUDED
        if self.over_question:
            offer_map("attention", lambda: torch.softmax(scores, dim=-1))
        else:  # Half as low as padding: a passage of one token still attends to that token.
            position = torch.arange(x.shape[1], device=x.device)
            scores = scores + (position == position.unsqueeze(1)).to(scores.dtype) * (EXCLUDED / 2)
        attended = torch.softmax(scores, dim=-1) @ states
        return self.mix(torch.cat([attended, x * attended], dim=-1))
