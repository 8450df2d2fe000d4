"""Each part of `builtin` against a plain loop. Its LSTM, character CNN and pointer are among the papers' equations."""

import numpy as np
import pytest
import torch
from tensors import LENGTHS, MASK, QUESTION_LENGTHS, assert_rows, linear, made, query, weighted_sum

from mc_plugins.nn import Embedder, Query, Seq2SeqEncoder, Summarizer
from mc_plugins.types import WordInputs

VECTORS = np.array([[0, 0, 0], [1, 2, 3], [4, 5, 6]], np.float32)
INPUTS = WordInputs(8, num_words=4, num_shapes=5, num_match_features=2, vectors=VECTORS)
# Four distinct words: with a frozen vector, a trained one, both, and neither.
BATCH = {
    "vector_ids": torch.tensor([1, 0, 2, 0]),
    "word_ids": torch.tensor([0, 2, 3, 1]),
    "shape_ids": torch.tensor([4, 1, 1, 3]),
    "passage": torch.tensor([[2, 0, 1, 3, 0]]),
    "question": torch.tensor([[3, 2]]),
    "passage_features": torch.arange(10.0).view(1, 5, 2),
    "question_features": -torch.arange(4.0).view(1, 2, 2),
}


def normalised(norm, x):
    return (x - x.mean()) / (((x - x.mean()) ** 2).mean() + 1e-5).sqrt() * norm.weight + norm.bias


def assert_tokens(layer, x, token_by_loop):
    output = layer(x, MASK, query(2))
    assert_rows(output, lambda row, n: torch.stack([token_by_loop(each) for each in x[row, :n]]))


@pytest.mark.parametrize("unknown", ["trained", "zero"])
def test_a_token_is_its_word_vectors_shape_and_match_features_side_by_side(unknown):
    parts = [
        {"type": "words", "unknown": unknown},
        {"type": "word_shapes", "dim": 2},
        {"type": "match_features", "scale": 3},
    ]
    embedder = made(Embedder, parts, inputs=INPUTS)
    words, shapes, _ = embedder.parts
    frozen = torch.from_numpy(VECTORS)
    neither = words.trained[1] if unknown == "trained" else torch.zeros(3)
    by_word = [frozen[1], words.trained[2], frozen[2] + words.trained[3], neither]
    for side, embedded in zip(("passage", "question"), embedder(BATCH), strict=True):
        for token, word in enumerate(BATCH[side][0]):
            expected = [by_word[word], shapes.shapes[BATCH["shape_ids"][word]], 3 * BATCH[f"{side}_features"][0, token]]
            torch.testing.assert_close(embedded[0, token], torch.cat(expected))


def test_a_chain_of_a_projection_and_a_layer_norm():
    chain = made(Seq2SeqEncoder, [{"type": "linear", "output_dim": 3}, "layer_norm"], input_dim=5)
    projection, norm = chain.parts
    assert_tokens(chain, torch.randn(3, 8, 5), lambda x: normalised(norm.norm, linear(projection.layer, x)))


def test_a_residual_block_normalises_only_what_goes_into_its_encoder():
    block = made(Seq2SeqEncoder, {"type": "residual", "encoder": {"type": "linear", "output_dim": 5}}, input_dim=5)
    assert_tokens(block, torch.randn(3, 8, 5), lambda x: x + linear(block.encoder.layer, normalised(block.norm, x)))


@pytest.mark.parametrize("over", ["question", "passage"])
def test_fused_attention(over):
    layer = made(Seq2SeqEncoder, {"type": "fused_attention", "over": over, "key_dim": 4}, input_dim=5, query_dim=5)
    x, asked = torch.randn(3, 8, 5), query(5)

    def token(row, position):
        others = [x[row, each] for each in range(LENGTHS[row]) if each != position] or [x[row, position]]
        states = asked.states[row, : QUESTION_LENGTHS[row]] if over == "question" else others
        scores = [linear(layer.asks, x[row, position]) @ linear(layer.keys, state) / 4**0.5 for state in states]
        attended = weighted_sum(scores, states)
        return linear(layer.mix, torch.cat([attended, x[row, position] * attended]))

    assert_rows(layer(x, MASK, asked), lambda row, n: torch.stack([token(row, position) for position in range(n)]))


def test_summary_mix():
    layer, x, asked = made(Seq2SeqEncoder, "summary_mix", input_dim=5, query_dim=5), torch.randn(3, 8, 5), query(5)

    def row_by_loop(row, n):
        return torch.stack([linear(layer.mix, torch.cat([each * asked.summary[row], each])) for each in x[row, :n]])

    assert_rows(layer(x, MASK, asked), row_by_loop)


def test_the_weighted_mean_is_over_real_tokens():
    summary, x = made(Summarizer, "weighted_mean", input_dim=5), torch.randn(3, 8, 5)
    for row, n in enumerate(LENGTHS):
        expected = weighted_sum([linear(summary.score, each) for each in x[row, :n]], x[row, :n])
        torch.testing.assert_close(summary(x, MASK)[row], expected)


@torch.no_grad()
def test_the_whole_model_embeds_encodes_interacts_and_points_with_shared_first_layers(builtin_on_torch):
    model, featurizer = builtin_on_torch.predictor.network.model, builtin_on_torch.predictor.featurizer
    windows = featurizer.windows(featurizer.encode("When did it open?"), featurizer.encode("It opened in 1932."))
    batch = {name: torch.from_numpy(array) for name, array in featurizer.collate(windows).items()}
    mask, question_mask = batch["passage_mask"], batch["question_mask"]
    passage, question = model.embedder(batch)
    project, lstm = (part.encoder for part in model.question_encoder.parts[:2])
    for part in (project, lstm, *model.question_encoder.parts[2:]):
        question = part(question, question_mask, None)
    asked = Query(question, question_mask, model.summary(question, question_mask))
    for part in (project, model.passage_encoder.parts[1], lstm, *model.interaction.parts):
        passage = part(passage, mask, asked)
    expected = [[pointer.weight @ token for token in passage[0]] for pointer in (model.head.start, model.head.end)]
    torch.testing.assert_close(torch.cat(model(batch)), torch.tensor(expected), atol=1e-4, rtol=1e-4)
