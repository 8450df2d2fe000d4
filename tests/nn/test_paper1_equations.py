"""Equations 1-12 of the memory reader against plain loops. Equation 13 is the decoder's, in test_decoding.py."""

import pytest
import torch
from tensors import LENGTHS, MASK, QUESTION_LENGTHS, assert_rows, made, query

from mc_plugins import testing
from mc_plugins.nn import Seq2SeqEncoder, SpanHead
from mc_plugins.nn.gru_scan import gru_scan, plain_gru_scan
from mc_plugins.nn.maps import collecting_maps, offer_map
from mc_plugins.types import Inputs


def gru_step(weights, x, h):
    w_x, w_h, b_x, b_h = weights
    (x_r, x_z, x_n), (h_r, h_z, h_n) = (w_x @ x + b_x).chunk(3), (w_h @ h + b_h).chunk(3)
    z = torch.sigmoid(x_z + h_z)
    return (1 - z) * torch.tanh(x_n + torch.sigmoid(x_r + h_r) * h_n) + z * h


def gru_loop(rnn, tokens):
    states = [torch.zeros(rnn.hidden_size)]
    for x in tokens:
        states.append(gru_step(list(rnn.parameters()), x, states[-1]))
    return torch.stack(states[1:])


def memory_loop(module, tokens, q):
    """The last episode's states, and the memory."""
    gate, m = module.gate, q
    for _ in range(module.passes):
        states = [torch.zeros_like(q)]
        for c in tokens:
            scores = torch.stack([c @ gate.bilinear.weight @ q, c @ gate.bilinear.weight @ m])
            z = torch.cat([c, m, q, c * q, c * m, (c - q).abs(), (c - m).abs(), scores])  # 1
            g = torch.sigmoid(gate.output(torch.tanh(gate.hidden.weight @ z + gate.hidden.bias)))  # 2
            states.append(g * gru_step(list(module.episode.parameters()), c, states[-1]) + (1 - g) * states[-1])  # 3
        m = gru_step(list(module.update.parameters()), states[-1], m)  # 4
    return torch.stack(states[1:]), m


def attention_loop(layer, tokens, keys):
    w = getattr(layer.keys, "weight", torch.eye(keys.shape[1]))
    mixed = [torch.stack([p @ w @ k for k in keys]).softmax(0) @ keys for p in tokens]
    return torch.stack([layer.mix(torch.cat([c, p])) for c, p in zip(mixed, tokens, strict=True)])


def summary_loop(layer, tokens, summary):
    return torch.stack([layer.mix(torch.cat([p * summary, p])) for p in tokens])


def memory(readout, passes):
    spec = {"type": "episodic_memory", "readout": readout, "passes": passes, "gate_hidden_size": 3}
    return made(Seq2SeqEncoder, spec, input_dim=5, query_dim=5)


def test_the_encoders_are_bidirectional_grus():
    layer, x = made(Seq2SeqEncoder, {"type": "gru", "hidden_size": 3}, input_dim=5), torch.randn(3, 8, 5)
    forward, backward = layer.directions
    assert_rows(
        layer(x, MASK, query(2)),
        lambda row, n: torch.cat([gru_loop(forward, x[row, :n]), gru_loop(backward, x[row, :n].flip(0)).flip(0)], 1),
    )


@pytest.mark.parametrize("passes", [1, 3])
@pytest.mark.parametrize("readout", ["summary_mix", "attention_mix"])
def test_equations_1_to_4_in_values_and_gradients(readout, passes):
    module, x, asked = memory(readout, passes), torch.randn(3, 8, 5, requires_grad=True), query(5)
    asked.summary.requires_grad_()

    def by_loop(row, n):
        states, m = memory_loop(module, x[row, :n], asked.summary[row])
        read = summary_loop if readout == "summary_mix" else attention_loop
        return read(module.readout, x[row, :n], m if readout == "summary_mix" else states)

    output = module(x, MASK, asked)
    assert_rows(output, by_loop)
    losses = output[MASK].square().sum(), sum(by_loop(row, n).square().sum() for row, n in enumerate(LENGTHS))
    got, wanted = (
        torch.autograd.grad(y, [x, asked.summary, *module.parameters()], materialize_grads=True) for y in losses
    )
    torch.testing.assert_close(got, wanted, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("readout", ["summary_only", "attention_mix"])
def test_padding_reaches_neither_the_episode_nor_the_memory(readout):
    testing.check_encoder({"type": "episodic_memory", "readout": readout, "passes": 2})


def test_the_number_of_passes_changes_the_output():
    module, x, asked = memory("summary_only", 1), torch.randn(3, 8, 5), query(5)
    once = module(x, MASK, asked)
    module.passes = 2
    assert (module(x, MASK, asked) - once).abs().max() > 0.01


def test_the_hand_written_backward_pass_equals_autograd():
    shapes = [(5, 2, 3, 12), (2, 12, 4), (2, 12), (5, 2, 3, 1)]
    inputs = [torch.rand(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    weights = torch.randn(5, 2, 3, 4, dtype=torch.float64)
    fast, plain = gru_scan(*inputs), plain_gru_scan(*inputs)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(torch.autograd.grad(fast, inputs, weights), torch.autograd.grad(plain, inputs, weights))


@pytest.mark.parametrize(("similarity", "query_dim"), [("dot", 5), ("bilinear", 4)])
def test_equations_5_to_7_mix_the_question_in(similarity, query_dim):
    layer = made(Seq2SeqEncoder, {"type": "attention_mix", "similarity": similarity}, input_dim=5, query_dim=query_dim)
    x, asked = torch.randn(3, 8, 5), query(query_dim)
    assert_rows(
        layer(x, MASK, asked),
        lambda row, n: attention_loop(layer, x[row, :n], asked.states[row, : QUESTION_LENGTHS[row]]),
    )


def test_equations_8_to_10_join_the_question_and_the_memory():
    spec = {"type": "concat", "branches": ["summary_mix", {"type": "episodic_memory", "readout": "summary_mix"}]}
    layer, x, asked = made(Seq2SeqEncoder, spec, input_dim=5, query_dim=5), torch.randn(3, 8, 5), query(5)
    with_question, with_memory = layer.branches

    def by_loop(row, n):
        tokens, q = x[row, :n], asked.summary[row]
        m = memory_loop(with_memory, tokens, q)[1]
        return torch.cat([summary_loop(with_question, tokens, q), summary_loop(with_memory.readout, tokens, m)], 1)

    assert_rows(layer(x, MASK, asked), by_loop)


def test_equations_11_and_12_point_with_a_gru_for_the_end():
    spec = {"type": "pointer", "end_encoder": {"type": "gru", "hidden_size": 3, "bidirectional": False}}
    head, x = made(SpanHead, spec, input_dim=5), torch.randn(3, 8, 5)
    start, end = head(x, MASK)
    assert_rows(start, lambda row, n: x[row, :n] @ head.start.weight)
    assert_rows(end, lambda row, n: gru_loop(head.end_encoder.directions[0], x[row, :n]) @ head.end.weight)


def test_the_initial_model_points_by_position_alone():
    asked, head = query(4), made(SpanHead, "positional", input_dim=4, inputs=Inputs(16))
    x = made(Seq2SeqEncoder, "summary_only", query_dim=4)(torch.randn(3, 8, 5), MASK, asked)
    torch.testing.assert_close(head(x, MASK).end, asked.summary @ head.weights[1, :8].T)


def test_a_map_is_computed_only_when_it_is_collected():
    offer_map("unwanted", lambda: pytest.fail("computed"))
    with collecting_maps(maps := {}):
        memory("attention_mix", 2)(torch.randn(3, 8, 5), MASK, query(5))
    assert list(maps) == ["memory pass 1", "memory pass 2"]
    assert not maps["memory pass 2"][~MASK].any()
