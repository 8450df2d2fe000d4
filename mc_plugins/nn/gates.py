"""Paper 2: a fine-grained gate from the question's summary, and the encoder built on it."""

from typing import Literal

import torch
from overrides import override
from torch import Tensor

from mc_plugins.nn.encoder import Query, Seq2SeqEncoder, require_same_width
from mc_plugins.nn.feedforward import glorot_linear
from mc_plugins.nn.maps import offer_map


@Seq2SeqEncoder.register("question_gate")
class QuestionGate(Seq2SeqEncoder):
    """Scales each feature of each token by sigmoid(W [x; q] + b), where q is the question's summary."""

    def __init__(self, input_dim: int, query_dim: int) -> None:
        super().__init__(output_dim=input_dim)
        # W is kept as two blocks, so that the question's term is computed once and not for each token.
        self.from_token = glorot_linear(input_dim, input_dim)
        self.from_question = glorot_linear(query_dim, input_dim, bias=False)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        gate = self.openness(x, query.summary)
        offer_map("question gate", lambda: gate.mean(-1))
        return gate * x

    def openness(self, x: Tensor, summary: Tensor) -> Tensor:
        return torch.sigmoid(self.from_token(x) + self.from_question(summary).unsqueeze(1))


@Seq2SeqEncoder.register("gated_document")
class GatedDocumentEncoder(Seq2SeqEncoder):
    """Reads the passage twice, as it is and through the question gate, and fuses the two readings.

    `concat` fusion is projected back to the width of `plain`, which attention to the question needs.
    """

    def __init__(
        self,
        input_dim: int,
        query_dim: int,
        plain: Seq2SeqEncoder,
        gated: Seq2SeqEncoder,
        fusion: Literal["product", "sum", "concat"] = "product",
    ) -> None:
        super().__init__(output_dim=plain.output_dim)
        self.plain = plain
        self.gate = QuestionGate(input_dim, query_dim)
        self.gated = gated
        self.fusion = fusion
        if fusion == "concat":
            self.projection = glorot_linear(plain.output_dim + gated.output_dim, plain.output_dim)
        else:
            require_same_width(plain_branch=plain.output_dim, gated_branch=gated.output_dim)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        plain = self.plain(x, mask, query)
        gated = self.gated(self.gate(x, mask, query), mask, query)
        if self.fusion == "concat":
            return self.projection(torch.cat([plain, gated], dim=-1))
        return plain * gated if self.fusion == "product" else plain + gated
