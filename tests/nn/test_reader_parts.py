"""The parts of DrQA and QANet, each against a plain loop."""

import math

import numpy as np
import pytest
import torch
from samples import quick_config
from tensors import LENGTHS, MASK, QUESTION_LENGTHS, assert_rows, linear, made, query, weighted_sum

from mc_plugins import McError, testing
from mc_plugins.nn import Embedder, Seq2SeqEncoder, SpanHead
from mc_plugins.training.experiment import Experiment
from mc_plugins.types import WordInputs


def assert_tokens(output, token_by_loop):
    assert_rows(output, lambda row, n: torch.stack([token_by_loop(row, position) for position in range(n)]))


@pytest.mark.parametrize("separable", [False, True])
def test_convolution_sees_zeros_past_the_ends(separable):
    spec = {"type": "token_convolution", "num_filters": 4, "width": 3, "separable": separable}
    layer, x = made(Seq2SeqEncoder, spec, input_dim=5), torch.randn(3, 8, 5)

    def token(row, at):
        taps = [(layer.filters.weight[:, :, k], x[row, at + k - 1]) for k in range(3) if 0 <= at + k - 1 < LENGTHS[row]]
        if separable:
            return linear(layer.mix, sum(weight[:, 0] * each for weight, each in taps)).relu()
        return (sum(weight @ each for weight, each in taps) + layer.filters.bias).relu()

    assert_tokens(layer(x, MASK, query(2)), token)


def test_positions_and_feed_forward():
    chain = made(Seq2SeqEncoder, ["sinusoidal_positions", {"type": "feed_forward", "hidden_size": 3}], input_dim=5)
    x, layer = torch.randn(3, 8, 5), chain.parts[1]

    def token(row, at):
        waves = [math.cos(at / 10000 ** ((i - 1) / 5)) if i % 2 else math.sin(at / 10000 ** (i / 5)) for i in range(5)]
        return linear(layer.output, linear(layer.hidden, x[row, at] + torch.tensor(waves)).relu())

    assert_tokens(chain(x, MASK, query(2)), token)


@pytest.mark.parametrize("over", ["self", "question"])
def test_multi_head_attention(over):
    spec = {"type": "multi_head_attention", "num_heads": 2, "over": over}
    layer, x, asked = made(Seq2SeqEncoder, spec, input_dim=6, query_dim=4), torch.randn(3, 8, 6), query(4)

    def token(row, at):
        states = asked.states[row, : QUESTION_LENGTHS[row]] if over == "question" else x[row, : LENGTHS[row]]
        heads = []
        for head in (slice(0, 3), slice(3, 6)):
            scores = [linear(layer.asks, x[row, at])[head] @ linear(layer.keys, each)[head] / 3**0.5 for each in states]
            heads.append(weighted_sum(scores, [linear(layer.values, each)[head] for each in states]))
        return linear(layer.mix, torch.cat(heads))

    assert_tokens(layer(x, MASK, asked), token)


def test_coattention():
    layer, x, asked = made(Seq2SeqEncoder, "coattention", input_dim=4, query_dim=4), torch.randn(3, 8, 4), query(4)

    def token(row, at):
        passage, question, own = x[row, : LENGTHS[row]], asked.states[row, : QUESTION_LENGTHS[row]], x[row, at]

        def score(p, q):
            return layer.similarity.flatten() @ torch.cat([p, q, p * q])

        scores = [score(own, q) for q in question]
        a = weighted_sum(scores, question)
        b = weighted_sum(scores, [weighted_sum([score(p, q) for p in passage], passage) for q in question])
        return torch.cat([own, a, own * a, own * b])

    assert_tokens(layer(x, MASK, asked), token)


def test_concat_layers_joins_the_output_of_each():
    layers = [{"type": "linear", "output_dim": width} for width in (2, 3)]
    stack, x = made(Seq2SeqEncoder, {"type": "concat_layers", "layers": layers}, input_dim=5), torch.randn(3, 8, 5)

    def token(row, at):
        first = linear(stack.layers[0].layer, x[row, at])
        return torch.cat([first, linear(stack.layers[1].layer, first)])

    assert_tokens(stack(x, MASK, query(2)), token)


def test_the_aligned_question():
    vectors = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)
    spec = {"type": "aligned_question", "embedder": "words"}
    embedder, table = made(Embedder, spec, inputs=WordInputs(8, vectors=vectors)), torch.from_numpy(vectors)
    batch = {"vector_ids": torch.arange(4), "word_ids": torch.zeros(4, dtype=torch.long)}
    batch |= {"passage": torch.tensor([[3, 1]]), "question": torch.tensor([[2, 1, 0]])}
    passage, question = embedder(batch | {"question_mask": torch.tensor([[True, True, False]])})
    keys = [linear(embedder.projection, each).relu() for each in table]
    for at, word in enumerate([3, 1]):
        aligned = weighted_sum([keys[word] @ keys[2], keys[word] @ keys[1]], table[[2, 1]])
        torch.testing.assert_close(passage[0, at], torch.cat([table[word], aligned]))
    torch.testing.assert_close(question[0, 0], torch.cat([table[2], torch.zeros(3)]))


def test_the_bilinear_pointer():
    head, x, asked = made(SpanHead, "bilinear_pointer", input_dim=5, query_dim=3), torch.randn(3, 8, 5), query(3)
    for logits, side in zip(head(x, MASK, asked), (head.start, head.end), strict=True):
        assert_tokens(logits, lambda row, at, side=side: x[row, at] @ linear(side, asked.summary[row]))


def test_qanets_head_runs_one_encoder_three_times():
    head = made(SpanHead, {"type": "qanet", "modelling": {"type": "linear", "output_dim": 4}}, input_dim=4)
    x = torch.randn(3, 8, 4)

    def state(row, at, passes):
        return linear(head.modelling.layer, state(row, at, passes - 1)) if passes else x[row, at]

    for logits, pointer, passes in zip(head(x, MASK, query(2)), (head.start, head.end), (2, 3), strict=True):
        assert_tokens(logits, lambda r, t, w=pointer.weight, n=passes: w @ torch.cat([state(r, t, 1), state(r, t, n)]))


@pytest.mark.parametrize(
    "overrides",
    [
        {"model.question_encoder.1": {"type": "fused_attention", "over": "self", "key_dim": 4}},
        {"model.question_encoder.1": {"type": "multi_head_attention", "num_heads": 2}},
        {"model.head.modelling.0": "question_gate"},
    ],
    ids=["fused self-attention in the question", "multi-head in the question", "the question in the head"],
)
def test_attention_works_on_the_question_and_the_question_reaches_the_head(overrides, tmp_path):
    testing.check_model(quick_config(overrides | {"trainer.num_epochs": 1}), tmp_path)


def test_the_question_cannot_attend_to_its_own_encoding():
    with pytest.raises(McError, match=r"question_encoder\[1\]: the question is not encoded yet.*'self'"):
        Experiment.from_config(quick_config({"model.question_encoder.1": "fused_attention"}))
