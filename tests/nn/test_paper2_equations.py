"""Each equation of the gated BiDAF against a plain loop. Widths differ wherever the equations allow."""

import pytest
import torch
from tensors import LENGTHS, MASK, QUESTION_LENGTHS, assert_rows, made, query

from mc_plugins.config import build
from mc_plugins.nn import Embedder, Seq2SeqEncoder, SpanHead, Summarizer
from mc_plugins.nn.dropout import dropout
from mc_plugins.types import WordInputs


def lstm_loop(layer, tokens):
    def one_way(rnn, sequence):
        h = c = torch.zeros(rnn.hidden_size)
        for x in sequence:
            i, f, g, o = (rnn.weight_ih_l0 @ x + rnn.bias_ih_l0 + rnn.weight_hh_l0 @ h + rnn.bias_hh_l0).chunk(4)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
            yield h

    forward, backward = list(one_way(layer.directions[0], tokens)), list(one_way(layer.directions[1], tokens.flip(0)))
    return torch.stack([torch.cat(pair) for pair in zip(forward, reversed(backward), strict=True)])


def gate_loop(gate, tokens, summary):
    weight = torch.cat([gate.from_token.weight, gate.from_question.weight], dim=1)
    return torch.stack([torch.sigmoid(weight @ torch.cat([x, summary]) + gate.from_token.bias) * x for x in tokens])


def test_highway():
    layer, x = made(Seq2SeqEncoder, "highway", input_dim=5), torch.randn(3, 8, 5)

    def token(value):
        for transform, gate in zip(layer.transforms, layer.gates, strict=True):
            g = torch.sigmoid(gate.weight @ value + gate.bias)
            value = g * torch.relu(transform.weight @ value + transform.bias) + (1 - g) * value
        return value

    assert_rows(layer(x, MASK, query(2)), lambda row, n: torch.stack([token(each) for each in x[row, :n]]))


def test_lstm_values_and_gradients():
    layer = made(Seq2SeqEncoder, {"type": "lstm", "hidden_size": 3}, input_dim=5)
    x, weights = torch.randn(3, 8, 5, requires_grad=True), torch.randn(3, 8, 6)
    output = layer(x, MASK, query(2))
    assert_rows(output, lambda row, n: lstm_loop(layer, x[row, :n]))
    by_loop = sum((lstm_loop(layer, x[row, :n]) * weights[row, :n]).sum() for row, n in enumerate(LENGTHS))
    wanted, got = (torch.autograd.grad(y, [x, *layer.parameters()]) for y in (by_loop, (output * weights)[MASK].sum()))
    torch.testing.assert_close(got, wanted, atol=1e-5, rtol=1e-4)


def test_the_forget_gate_starts_with_a_bias_of_one():
    rnn = build(Seq2SeqEncoder, {"type": "lstm", "hidden_size": 2}, input_dim=3).directions[1]
    assert (rnn.bias_ih_l0 + rnn.bias_hh_l0).tolist() == [0, 0, 1, 1, 0, 0, 0, 0]


def test_equation_1_joins_the_two_final_states():
    x = torch.randn(3, 8, 6)
    summary = made(Summarizer, "final_states", input_dim=6)(x, MASK)
    assert summary.tolist() == [[*x[row, n - 1, :3].tolist(), *x[row, 0, 3:].tolist()] for row, n in enumerate(LENGTHS)]


def test_equation_2_gates_each_feature():
    gate, x, asked = made(Seq2SeqEncoder, "question_gate", input_dim=5, query_dim=4), torch.randn(3, 8, 5), query(4)
    assert_rows(gate(x, MASK, asked), lambda row, n: gate_loop(gate, x[row, :n], asked.summary[row]))


@pytest.mark.parametrize("fusion", ["product", "sum", "concat"])
def test_equations_3_and_4_fuse_two_readings(fusion):
    lstm = {"type": "lstm", "hidden_size": 3}
    spec = {"type": "gated_document", "plain": lstm, "gated": lstm, "fusion": fusion}
    encoder, x, asked = made(Seq2SeqEncoder, spec, input_dim=5, query_dim=4), torch.randn(3, 8, 5), query(4)

    def by_loop(row, n):
        plain = lstm_loop(encoder.plain, x[row, :n])
        gated = lstm_loop(encoder.gated, gate_loop(encoder.gate, x[row, :n], asked.summary[row]))
        if fusion == "concat":
            return torch.cat([plain, gated], 1) @ encoder.projection.weight.T + encoder.projection.bias
        return plain * gated if fusion == "product" else plain + gated

    assert_rows(encoder(x, MASK, asked), by_loop)


def test_equation_5_attends_both_ways():
    layer, x, asked = made(Seq2SeqEncoder, "bidaf_attention", input_dim=5, query_dim=5), torch.randn(3, 8, 5), query(5)

    def by_loop(row, n):
        passage, question, w = x[row, :n], asked.states[row, : QUESTION_LENGTHS[row]], layer.similarity.flatten()
        scores = torch.tensor([[(w @ torch.cat([p, u, p * u])).item() for u in question] for p in passage])
        to_passage = scores.max(1).values.softmax(0) @ passage
        to_question = [each.softmax(0) @ question for each in scores]
        return torch.stack(
            [torch.cat([p, u, p * u, p * to_passage]) for p, u in zip(passage, to_question, strict=True)]
        )

    assert_rows(layer(x, MASK, asked), by_loop)


def test_equations_6_and_7_condition_the_end_on_the_start():
    spec = {
        "type": "bidaf",
        "modelling": {"type": "lstm", "hidden_size": 2},
        "end_encoder": {"type": "lstm", "hidden_size": 3},
    }
    head, x = made(SpanHead, spec, input_dim=5), torch.randn(3, 8, 5)

    def by_loop(row, n):
        g = x[row, :n]
        m = lstm_loop(head.modelling, g)
        start = torch.cat([m, g], 1) @ head.start.weight
        a = start.softmax(0) @ m
        second = lstm_loop(head.end_encoder, torch.stack([torch.cat([g[t], m[t], a, m[t] * a]) for t in range(n)]))
        return torch.stack([start, torch.cat([second, g], 1) @ head.end.weight], 1)

    assert_rows(torch.stack(head(x, MASK), -1), by_loop)


def test_the_character_cnn_is_a_convolution_relu_and_maximum():
    spec = {"type": "character_cnn", "character_dim": 2, "num_filters": 5, "width": 3}
    cnn = made(Embedder, spec, inputs=WordInputs(8, num_characters=9, max_word_length=7))
    ids = torch.randint(9, (4, 7))
    embedded = cnn({"character_ids": ids, "passage": torch.tensor([[2, 0, 2]]), "question": torch.tensor([[3]])})
    for word, got in zip([2, 0, 2, 3], torch.cat(embedded, 1)[0], strict=True):
        places = [torch.relu(cnn.filters(cnn.characters[ids[word, at : at + 3]].flatten())) for at in range(5)]
        torch.testing.assert_close(got, torch.stack(places).max(0).values)


def test_large_dropout_masks_are_as_random_as_plain_ones():
    x = torch.ones(40, 100, 64, requires_grad=True)
    y = dropout(x, 0.2, training=True)
    y.sum().backward()
    assert y.unique().tolist() == [0, 1.25]
    assert torch.equal(x.grad, y)
    dropped = (y == 0).flatten(0, 1).float()
    assert (dropped.mean(0) - 0.2).abs().max() < 0.04
    # Neither two features nor the neighbouring tokens of one feature fall together.
    assert (torch.corrcoef(dropped.T) - torch.eye(64)).abs().max() < 0.08
    assert torch.corrcoef(torch.stack([dropped[1:].flatten(), dropped[:-1].flatten()]))[0, 1].abs() < 0.01
    assert not torch.equal(y, dropout(x, 0.2, training=True))
    assert dropout(x, 0.2, training=False) is x


def test_dropout_shared_over_time_drops_whole_features():
    layer = build(Seq2SeqEncoder, {"type": "dropout", "rate": 0.5, "shared_over_time": True}, input_dim=20)
    y = layer(torch.ones(3, 8, 20), MASK, query(2))
    assert (y == y[:, :1]).all()
    assert y.unique().tolist() == [0, 2]
