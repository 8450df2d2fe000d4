"""The episodic memory, forward and backward, beside the equations written as a plain `nn.GRUCell` loop."""

import torch
from torch import Tensor

from benchmarks.harness import CPU, best_seconds, record
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.backends.hardware import autocast, choose_precision, flush_denormals
from mc_plugins.config import build
from mc_plugins.nn import Query, Seq2SeqEncoder
from mc_plugins.nn.masking import in_compute_dtype
from mc_plugins.nn.memory import EpisodicMemory

BATCH, TOKENS, WIDTH = 32, 136, 400


def plain_memory(module: EpisodicMemory, c: Tensor, q: Tensor) -> Tensor:
    """One pass. Even here the gates of all tokens are computed at once, and only the recurrence loops."""
    gate, v = module.gate, q.unsqueeze(1).expand_as(c)
    score = (c * gate.bilinear(q).unsqueeze(1)).sum(-1, keepdim=True)
    z = torch.cat([c, v, v, c * v, c * v, (c - v).abs(), (c - v).abs(), score, score], dim=-1)
    gates, state = torch.sigmoid(gate.output(torch.tanh(gate.hidden(z)))), torch.zeros_like(q)
    for token, g in zip(c.unbind(1), gates.unbind(1), strict=True):
        state = g * module.episode(token, state) + (1 - g) * state
    return module.update(state, q)


def compare(precision: str) -> dict[str, float]:
    spec = {"type": "episodic_memory", "readout": "summary_only"}
    module = build(Seq2SeqEncoder, spec, input_dim=WIDTH, query_dim=WIDTH)
    assert isinstance(module, EpisodicMemory)
    tokens, summary = torch.randn(BATCH, TOKENS, WIDTH, requires_grad=True), torch.randn(BATCH, WIDTH)
    mask = torch.ones(BATCH, TOKENS, dtype=torch.bool)

    def step(plain: bool) -> Tensor:
        with autocast(CPU, precision):
            c, q = in_compute_dtype(tokens), in_compute_dtype(summary)
            memory = plain_memory(module, c, q) if plain else module(c, mask, Query(c, mask, q))[:, 0]
        memory.sum().backward()
        return memory.float()

    torch.testing.assert_close(step(True), step(False), atol=1e-4 if precision == "fp32" else 0.1, rtol=0)
    return {name: BATCH / best_seconds(lambda name=name: step(name == "plain")) for name in ("plain", "ours")}


if __name__ == "__main__":
    keep_freed_memory()
    flush_denormals()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    record(
        "memory_loop",
        {"rates": {each: compare(each) for each in dict.fromkeys(["fp32", choose_precision("auto", CPU)])}},
    )
