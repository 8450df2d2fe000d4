"""Paper 1: the episodic memory."""

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from mc_plugins.nn.encoder import Query, Seq2SeqEncoder, require_same_width
from mc_plugins.nn.feedforward import glorot_linear
from mc_plugins.nn.gru_scan import gru_scan
from mc_plugins.nn.maps import collecting_maps, offer_map


class MemoryGate(nn.Module):
    """Equations 1 and 2: g = sigmoid(W2 tanh(W1 z + b1) + b2).

    z = [c, m, q, c ∘ q, c ∘ m, |c - q|, |c - m|, cᵀWq, cᵀWm] is never built. W1 z is a sum over its blocks, so
    that those of c and q are computed once for all passes, and those of q and m once for all tokens.
    """

    def __init__(self, dim: int, hidden_size: int, initial_bias: float) -> None:
        super().__init__()
        self.bilinear = glorot_linear(dim, dim, bias=False)
        self.hidden = glorot_linear(7 * dim + 2, hidden_size)
        self.output = glorot_linear(hidden_size, 1)
        nn.init.constant_(self.output.bias, initial_bias)
        self._blocks = [dim] * 7 + [1, 1]

    def forward(self, c: Tensor, q: Tensor, memory: Tensor | None, fixed: Tensor | None) -> Tensor:
        """[batch, tokens, 1]. The first pass, whose memory is q, gives None; later ones give `fixed_term`."""
        w_c, w_m, w_q, w_cq, w_cm, w_dq, w_dm, w_bq, w_bm = self.hidden.weight.split(self._blocks, dim=1)
        if memory is None or fixed is None:  # With m = q, twin blocks add up before they meet the tokens.
            hidden = self._token_term(c, w_c) + self._pair_term(c, q, w_q + w_m, w_cq + w_cm, w_dq + w_dm, w_bq + w_bm)
        else:
            hidden = fixed + self._pair_term(c, memory, w_m, w_cm, w_dm, w_bm)
        return torch.sigmoid(self.output(torch.tanh(hidden)))

    def fixed_term(self, c: Tensor, q: Tensor) -> Tensor:
        w_c, _, w_q, w_cq, _, w_dq, _, w_bq, _ = self.hidden.weight.split(self._blocks, dim=1)
        return self._token_term(c, w_c) + self._pair_term(c, q, w_q, w_cq, w_dq, w_bq)

    def _token_term(self, c: Tensor, weight: Tensor) -> Tensor:
        return functional.linear(c, weight, self.hidden.bias)

    def _pair_term(
        self, c: Tensor, v: Tensor, w_v: Tensor, w_product: Tensor, w_gap: Tensor, w_score: Tensor
    ) -> Tensor:
        v = v.unsqueeze(1).to(c.dtype)
        score = (c * self.bilinear(v)).sum(-1, keepdim=True)
        linear = functional.linear
        return (
            linear(c * v, w_product) + linear((c - v).abs(), w_gap) + linear(v, w_v) + score * w_score.t().to(c.dtype)
        )


@Seq2SeqEncoder.register("episodic_memory")
class EpisodicMemory(Seq2SeqEncoder):
    """Paper 1's equations 1-4: gated passes over the passage, each of which updates a memory.

    `readout` then encodes the passage with the last episode's states and the memory in the question's place.
    """

    def __init__(
        self,
        input_dim: int,
        query_dim: int,
        readout: Seq2SeqEncoder,
        passes: PositiveInt = 1,
        gate_hidden_size: PositiveInt | None = None,
        gate_bias: float = 0.0,
    ) -> None:
        require_same_width(passage=input_dim, question=query_dim)
        super().__init__(output_dim=readout.output_dim)
        self.gate = MemoryGate(input_dim, gate_hidden_size or input_dim, gate_bias)
        self.episode = nn.GRUCell(input_dim, input_dim)
        self.update = nn.GRUCell(input_dim, input_dim)
        self.readout = readout
        self.passes = passes

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        episode, q = self.episode, query.summary
        projected = functional.linear(x.transpose(0, 1), episode.weight_ih, episode.bias_ih).unsqueeze(1)
        fixed = self.gate.fixed_term(x, q) if self.passes > 1 else None
        memory = q
        for number in range(self.passes):
            # A closed gate on padding makes the last state the last real state.
            gate = self.gate(x, q, memory if number else None, fixed) * mask.unsqueeze(-1)
            offer_map(f"memory pass {number + 1}", gate.squeeze(-1).clone)
            by_step = gate.transpose(0, 1).unsqueeze(1)
            states = gru_scan(projected, episode.weight_hh.unsqueeze(0), episode.bias_hh.unsqueeze(0), by_step)[:, 0]
            memory = self.update(states[-1], memory).to(x.dtype)
        with collecting_maps(None):
            return self.readout(x, mask, Query(states.transpose(0, 1), mask, memory))
