"""BM25 over short texts, to find those worth reading for a question."""

from collections.abc import Iterable

import numpy as np

from mc_plugins.data.text.bm25_library import import_bm25s
from mc_plugins.data.text.spelling import stem_of
from mc_plugins.data.text.tokenizers import RegexTokenizer
from mc_plugins.types import Array


class Retriever:
    def __init__(self, texts: Iterable[str]) -> None:
        self._stems: dict[str, str] = {}
        # The added term keeps bm25s from meeting a text, or a corpus, with none.
        corpus = [[*self._terms(text), " "] for text in texts]
        self._index = import_bm25s().BM25()
        self._index.index(corpus, show_progress=False)

    def best(self, question: str, count: int) -> Array:
        """The indices of the best texts, best first."""
        return np.argsort(-self.scores(question), kind="stable")[:count]

    def scores(self, question: str) -> Array:
        return self._index.get_scores([*self._terms(question), " "])

    def _terms(self, text: str) -> list[str]:
        words = [text[start:end] for start, end in RegexTokenizer().spans(text) if text[start].isalnum()]
        self._stems.update((word, stem_of(word)) for word in set(words).difference(self._stems))
        return [self._stems[word] for word in words]
