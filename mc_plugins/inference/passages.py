"""A question's texts, with what has been worked out about each kept for other questions and models."""

import functools

import numpy as np

from mc_plugins.data import Featurizer
from mc_plugins.data.text.capitals import normalize_passage, normalize_question
from mc_plugins.data.text.retrieval import Retriever
from mc_plugins.data.text.sentences import sentence_spans
from mc_plugins.types import Array, Encoded, Question

_MOST_CHARACTERS_A_WORD = 8


class Passage:
    """Tokens and sentences are those of the text's normal form."""

    def __init__(self, text: str) -> None:
        self.normal = normalize_passage(text)
        self.retrievers: dict[Featurizer, Retriever] = {}
        self._encoded: dict[Featurizer, Encoded] = {}

    def encoded(self, featurizer: Featurizer) -> Encoded:
        if featurizer not in self._encoded:
            self._encoded[featurizer] = featurizer.encode(self.normal.text)
        return self._encoded[featurizer]

    @functools.cached_property
    def sentences(self) -> Array:
        """[sentences, 2] offsets."""
        return np.array(sentence_spans(self.normal.text), np.int32).reshape(-1, 2)

    @functools.cached_property
    def sentence_texts(self) -> list[str]:
        return [self.normal.text[start:end] for start, end in self.sentences.tolist()]

    @functools.cached_property
    def sentence_words(self) -> list[int]:
        """Text without spaces counts by its length."""
        return [max(len(text.split()), len(text) // _MOST_CHARACTERS_A_WORD) for text in self.sentence_texts]


type KnownPassages = dict[str, Passage]


def passages_of(question: Question, known: KnownPassages) -> dict[int, Passage]:
    """By their index. Of a passage's copies, the first alone is read."""
    distinct: dict[str, tuple[int, Passage]] = {}
    for index, text in enumerate(question.passages):
        if text not in known:
            known[text] = Passage(text)
        distinct.setdefault(known[text].normal.text, (index, known[text]))
    return dict(distinct.values())


def asked_of(question: Question, passages: dict[int, Passage]) -> str:
    """The question in its normal form."""
    return normalize_question(question.text, (each.normal.text for each in passages.values())).text
