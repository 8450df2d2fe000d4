"""The ids of words and characters."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

from mc_plugins.data.text.normal_form import normalize

NONE, UNKNOWN = 0, 1
_RESERVED = 2


def _numbered(items: Iterable[str], first: int) -> dict[str, int]:
    return {item: index for index, item in enumerate(items, start=first)}


def _by_count(counts: Mapping[str, int]) -> list[str]:
    return sorted(counts, key=lambda item: (-counts[item], item))


@dataclass
class Vocabulary:
    """A word may have a frozen vector, a trained vector (by its lower case), both or neither.

    `rarity` runs from 0, for a word in every text, to 1, for a word that it does not list.
    """

    vectors: dict[str, int] = field(default_factory=dict)
    words: dict[str, int] = field(default_factory=dict)
    characters: dict[str, int] = field(default_factory=dict)
    rarity: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Words are looked up in their normal form, which a vector file need not have.
        self._as_listed = {normalize(word).text: word for word in (*self.vectors, *self.words) if not word.isascii()}

    @property
    def num_words(self) -> int:
        return len(self.words) + _RESERVED

    @property
    def num_characters(self) -> int:
        return len(self.characters) + _RESERVED

    def vector_id(self, word: str) -> int:
        return self._find(self.vectors, word) or self._find(self.vectors, word.lower())

    def word_id(self, word: str) -> int:
        return self._find(self.words, word.lower()) or (NONE if self.vector_id(word) else UNKNOWN)

    def set_vectors(self, words: Iterable[str]) -> None:
        self.vectors = _numbered(words, 1)
        self.__post_init__()

    def _find(self, ids: Mapping[str, int], word: str) -> int:
        return ids.get(word) or ids.get(self._as_listed.get(word, word), NONE)

    def add_words(self, counts: Mapping[str, int], min_count: int | None, top: int) -> None:
        """Gives trained vectors to the `top` commonest words, and to frequent words without a frozen one."""
        every: Counter[str] = Counter()
        uncovered: Counter[str] = Counter()
        for word, count in counts.items():
            every[word.lower()] += count
            if not self.vector_id(word):
                uncovered[word.lower()] += count
        frequent = [word for word in _by_count(uncovered) if min_count is not None and uncovered[word] >= min_count]
        self.words = _numbered(dict.fromkeys([*self.words, *_by_count(every)[:top], *frequent]), _RESERVED)

    def add_characters(self, counts: Mapping[str, int], min_count: int) -> None:
        frequent = [character for character in _by_count(counts) if counts[character] >= min_count]
        self.characters = _numbered(dict.fromkeys([*self.characters, *frequent]), _RESERVED)

    def set_rarity(self, texts_with_word: Mapping[str, int], texts: int) -> None:
        floor = max(texts / 5000, 1)
        self.rarity = {
            word: round(math.log(texts / count) / math.log(texts / floor), 3)
            for word, count in sorted(texts_with_word.items())
            if count > floor
        }

    def to_bytes(self) -> bytes:
        lists = {"vectors": list(self.vectors), "words": list(self.words), "characters": list(self.characters)}
        return json.dumps({**lists, "rarity": self.rarity}).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        saved = json.loads(data)
        return cls(
            _numbered(saved["vectors"], 1),
            _numbered(saved["words"], _RESERVED),
            _numbered(saved["characters"], _RESERVED),
            saved["rarity"],
        )
