"""Reading a question's mistyped words as the words that were meant."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mc_plugins.data.features.vocabulary import NONE, UNKNOWN, Vocabulary
from mc_plugins.data.text.spelling import word_hash
from mc_plugins.data.text.typos import one_slip_away
from mc_plugins.types import Array, Encoded

# Vector files list words by frequency. Further down, they have misspellings and rare names such as `wat`.
_COMMON_WORDS = 20_000
_FEWEST_LETTERS, _MOST_LETTERS = 3, 24


class _Guesses(NamedTuple):
    """The hashes of a word's neighbours, and the commonest of those that the vocabulary has."""

    hashes: frozenset[int]
    commonest: str | None


class Respeller:
    """A word is in doubt if it is rare, and the passage has nothing with its stem. A known name never is.

    It is read as a word of the passage that is one slip away. Failing that, one that the vocabulary lacks is read as a
    common word, unless it may be a name.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._guesses = functools.lru_cache(maxsize=256)(self._guesses_for)

    def mend(self, text: str, question: Encoded, passage: Array, record_of: Callable[[str], bytes]) -> None:
        """Replaces the question's token records in place."""
        tokens = question.ids
        is_unknown = tokens["word"] == UNKNOWN
        for index in np.flatnonzero(
            is_unknown | (tokens["word"] == NONE) & (tokens["vector"] > _COMMON_WORDS)
        ).tolist():
            word = text[slice(*question.offsets[index])]
            may_be_a_name = index > 0 and not word.islower()
            if may_be_a_name and (not is_unknown[index] or len(word) <= _FEWEST_LETTERS):
                continue
            if not _may_be_mistyped(word) or tokens["stem"][index] in passage["stem"]:
                continue
            guesses, hashes = self._guesses(word.lower()), passage["lower"].tolist()
            if near := guesses.hashes.intersection(hashes):
                tokens[index] = passage[max(map(hashes.index, near), key=lambda at: passage["rarity"][at])]
            elif guesses.commonest and is_unknown[index] and not may_be_a_name:
                meant = guesses.commonest.capitalize() if word.istitle() else guesses.commonest
                tokens[index] = np.frombuffer(record_of(meant), tokens.dtype)[0]

    def _guesses_for(self, word: str) -> _Guesses:
        others, ranks = one_slip_away(word), self._vocabulary.vectors
        common = [other for other in others if ranks.get(other, _COMMON_WORDS) < _COMMON_WORDS]
        return _Guesses(frozenset(map(word_hash, others)), min(common, key=ranks.__getitem__, default=None))


def _may_be_mistyped(word: str) -> bool:
    """Codes and abbreviations often differ by one letter on purpose."""
    return _FEWEST_LETTERS <= len(word) <= _MOST_LETTERS and word.isalpha() and not word.isupper()
