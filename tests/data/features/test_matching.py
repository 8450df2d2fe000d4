"""The twelve match features against a plain loop over words."""

import numpy as np
import pytest

from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.spelling import shape_of, stem_of
from mc_plugins.data.text.tokenizers import RegexTokenizer

RARITY = {"the": 0.1, "who": 0.3, "mill": 0.6, ".": 0.0, "?": 0.05}
PAIRS = [
    (
        "Who founded the Old Mill ?",
        "The founders of the old mill came from far over a very wide and cold sea in a small boat with no sail at all "
        ". A mill stood here ! Who ran the Old farm",
    ),
    ("mill mill", "mill"),
    ("Why ?", "Nothing matches . Not here either ."),
]


def rarity(word):
    return RARITY.get(word.lower(), 1.0)


def features_by_loop(question, passage):
    asked, stems = [stem_of(word) for word in question], [stem_of(word) for word in passage]

    def share(found):
        return sum(rarity(word) for word in question if stem_of(word) in found) / sum(map(rarity, question))

    def of_either_side(words, position, others):
        word, own, other = words[position], list(map(stem_of, words)), list(map(stem_of, others))
        pairs = [own[first : first + 2] for first in (position - 1, position) if 0 <= first < len(own) - 1]
        return [
            word in others,
            word.lower() in [each.lower() for each in others],
            own[position] in other,
            any(other[first : first + 2] in pairs for first in range(len(other) - 1)),
            rarity(word) if own[position] in other else 0,
            rarity(word),
            share(stems),
        ]

    numbers = [sum(word in ".!?" for word in passage[:position]) for position in range(len(passage))]
    sentences = [[stem for stem, each in zip(stems, numbers, strict=True) if each == number] for number in numbers]
    best = max(map(share, sentences))
    of_passage = [
        [
            *of_either_side(passage, position, question),
            share(sentences[position]),
            share(sentences[position]) == best,
            1 / stems.count(stem) if stem in asked else 0,
            share(stems[max(0, position - 4) : position + 5]),
            share(stems[max(0, position - 12) : position + 13]),
        ]
        for position, stem in enumerate(stems)
    ]
    of_question = [
        [
            *of_either_side(question, position, passage),
            best,
            any(stem in sentence for sentence in sentences if share(sentence) == best),
            1 / stems.count(stem) if stem in stems else 0,
            0,
            0,
        ]
        for position, stem in enumerate(asked)
    ]
    return of_question, of_passage


def test_match_features_in_a_padded_batch():
    featurizer = WordFeaturizer(RegexTokenizer(), match_features=True)
    featurizer.vocabulary.rarity = RARITY
    batch = featurizer.collate([featurizer.windows(*map(featurizer.encode, pair))[0] for pair in PAIRS])
    for row, (question, passage) in enumerate(PAIRS):
        for side, expected in zip(
            ("question", "passage"), features_by_loop(question.split(), passage.split()), strict=True
        ):
            np.testing.assert_allclose(batch[f"{side}_features"][row, : len(expected)], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [("founded", "Founders", True), ("cities", "city", True), ("1932", "1933", False), ("mill", "milk", False)],
)
def test_stems_join_the_forms_of_a_word(first, second, is_same):
    assert (stem_of(first) == stem_of(second)) == is_same


def test_each_form_of_word_has_a_shape_of_its_own():
    forms = [".!", ("1932", "2027"), ("1930s", "80s"), ("7", "42"), ("312", "90210"), ("4,000", "1,250,000")]
    forms += [("0.5", "1,250.5"), ("1st", "22nd"), ("B12", "x2"), ("mill", "a"), ("NATO", "UN"), "AI"]
    forms += [("Oslo", "The"), ("McCoy", "iPhone"), ",%"]
    assert [shape_of(first) for first, _ in forms] == [shape_of(second) for _, second in forms] == list(range(1, 16))
