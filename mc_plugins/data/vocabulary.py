"""The ids of words and characters."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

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

    @property
    def num_words(self) -> int:
        return len(self.words) + _RESERVED

    @property
    def num_characters(self) -> int:
        return len(self.characters) + _RESERVED

    def vector_id(self, word: str) -> int:
        return self.vectors.get(word) or self.vectors.get(word.lower(), NONE)

    def word_id(self, word: str) -> int:
        return self.words.get(word.lower(), NONE if self.vector_id(word) else UNKNOWN)

    def set_vectors(self, words: Iterable[str]) -> None:
        self.vectors = _numbered(words, 1)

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
        seen: Counter[str] = Counter()
        for word, count in counts.items():
            for character in word:
                seen[character] += count
        frequent = [character for character in _by_count(seen) if seen[character] >= min_count]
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
