import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_plugins import Answer, Example
from mc_plugins.data.features.batching import bounded_batches, shuffled_batches
from mc_plugins.data.features.featurizer import covering_tokens
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.holdout import Holdout
from mc_plugins.data.text.tokenizers import RegexTokenizer, SpacyTokenizer, is_blank


@functools.cache
def tokenizer(name):
    return RegexTokenizer() if name == "regex" else SpacyTokenizer(name)


def words(name, text):
    return [text[start:end] for start, end in tokenizer(name).spans(text)]


@pytest.mark.parametrize("name", ["regex", "en"])
@given(text=st.text())
def test_tokens_slice_out_of_any_text_and_lose_only_blanks(name, text):
    edges = [0, *itertools.chain.from_iterable(tokenizer(name).spans(text)), len(text)]
    assert edges == sorted(edges)
    for index, (start, end) in enumerate(itertools.pairwise(edges)):
        assert is_blank(text[start:end]) == (index % 2 == 0)


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("regex", "Al's 1,250.5 km (1914–1918).", "Al 's 1,250.5 km ( 1914 – 1918 ) ."),
        ("en", "It didn't end, 1914–1918 and/or so.", "It did n't end , 1914 – 1918 and / or so ."),
        ("de", "Die US-Armee kam 1945.", "Die US - Armee kam 1945 ."),
        ("regex", "हिन्दी café́ 👩‍🚀x", "हिन्दी café́ 👩‍🚀 x"),
        ("regex", "会議は大阪で308人。", "会 議 は 大 阪 で 308 人 。"),
        ("ja", "会議は大阪で308人。", "会 議 は 大 阪 で 308 人 。"),
    ],
)
def test_known_splits(name, text, tokens):
    assert words(name, text) == tokens.split()


@pytest.mark.parametrize("name", ["regex", "en"])
def test_a_huge_token_is_covered_by_its_offsets(name):
    assert tokenizer(name).spans("a" * 50_000) == [(0, 50_000)]


@pytest.mark.parametrize(
    ("answer", "tokens"),
    [(Answer("7", 16), (3, 3)), (Answer("It", 0), (0, 0)), (Answer(".", 17), (4, 4)), (Answer(" in ", 9), (2, 2))],
)
def test_an_answer_is_trained_on_its_covering_tokens(answer, tokens):
    assert covering_tokens(WordFeaturizer(RegexTokenizer()).encode("It opened in 1987.").offsets, answer) == tokens


@given(st.integers(1, 90), st.integers(1, 20), st.data())
def test_windows_cover_the_passage_and_own_each_token_once(length, size, data):
    featurizer = WordFeaturizer(
        RegexTokenizer(), window_tokens=size, overlap_tokens=data.draw(st.integers(0, size - 1))
    )
    windows = featurizer.windows(featurizer.encode("?"), featurizer.encode("a " * length))
    assert [w.first + token for w in windows for token in range(*w.owned)] == list(range(length))
    assert all(0 <= w.owned[0] < w.owned[1] <= len(w) <= size for w in windows)


def test_a_long_question_is_capped_with_one_notice(caplog):
    featurizer = WordFeaturizer(RegexTokenizer())
    for _ in range(2):
        (window,) = featurizer.windows(featurizer.encode("why " * 600), featurizer.encode("So."))
    assert len(window.question) == 64
    assert caplog.text.count("a question has 600 tokens") == 1


def test_match_features_equal_a_plain_reading():
    featurizer = WordFeaturizer(RegexTokenizer(), match_features=True)
    pairs = [("Who founded Oslo city?", "Al ran far. Kings found oslo city"), ("Al?", "Al " * 20)]
    batch = featurizer.collate([featurizer.windows(*map(featurizer.encode, pair))[0] for pair in pairs])
    cased, lower, stem, paired, *_, in_sentence, best, _, near, _ = batch["passage_features"][0, :8].T.tolist()
    assert cased == [0, 0, 0, 0, 0, 0, 0, 1]
    assert lower == [0, 0, 0, 0, 0, 0, 1, 1]
    assert stem == paired == [0, 0, 0, 0, 0, 1, 1, 1]
    assert in_sentence == pytest.approx([0] * 4 + [3 / 5] * 4)
    assert best == [0] * 4 + [1] * 4
    assert near == pytest.approx([0, 1 / 5, 2 / 5] + [3 / 5] * 5)


def test_batches_hold_each_row_once_and_little_padding():
    lengths = np.random.default_rng(0).integers(1, 300, 2000)
    for batches in (
        shuffled_batches(lengths, 32, np.random.default_rng(1)),
        list(bounded_batches(lengths.tolist(), 32, 4000)),
    ):
        assert sorted(np.concatenate(batches).tolist()) == list(range(2000))
        assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.1 * lengths.sum()
    assert all(len(batch) * lengths[batch].max() <= 4000 for batch in batches)


@pytest.mark.parametrize(("by", "group"), [("passage", "context"), ("article", "title")])
def test_a_holdout_shares_no_group_with_training(by, group):
    examples = [Example(n, "?", f"passage {n // 2}", (), f"article {n // 10}") for n in range(100)]
    kept, held = Holdout(0.2, by).split(examples)
    assert (len(kept), len(held)) == (80, 20)
    assert {getattr(each, group) for each in kept}.isdisjoint(getattr(each, group) for each in held)
    assert Holdout(0.05, "tail").split(examples)[1] == examples[95:]


@pytest.mark.parametrize(("file", "language"), [("de", None), ("de", "de"), ("zh", None), ("zh", "zh")])
def test_xquad_answers_can_be_expressed(mcrun, real_data, file, language):
    options = ["--language", language] if language else []
    findings = mcrun("inspect", real_data(f"formats/xquad.{file}.json.gz"), "--json", *options).json
    assert findings["best_possible"]["expressed_exactly"] >= 98
