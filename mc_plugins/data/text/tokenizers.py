"""Tokenizers give character offsets, and so never rewrite the text."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Annotated, Any

import regex
from overrides import override
from pydantic import Field

from mc_plugins.config import Registrable
from mc_plugins.errors import ConfigError

# Scripts that put no spaces between words. Each of their characters is a token.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_BLANK = r"\s\p{Cc}\u200b\ufeff"
_TOKEN = regex.compile(
    rf"""
      [0-9]+(?:[.,][0-9]+)+                       # 1,250.5
    | [[\p{{L}}\p{{N}}]--[{UNSPACED}]] [[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]*
    | ['’](?<=\p{{L}}.)s(?![\p{{L}}\p{{N}}])      # the English possessive
    | [^{_BLANK}] [\p{{M}}\p{{Emoji_Modifier}}]* (?:\u200d\p{{Extended_Pictographic}}[\p{{M}}\p{{Emoji_Modifier}}]*)*
    """,
    regex.VERBOSE | regex.VERSION1,
)
_CHUNK = regex.compile(rf"[^{_BLANK}]+")


def is_blank(text: str) -> bool:
    """Whether a text holds nothing that could be a token."""
    return _CHUNK.search(text) is None


class Tokenizer(Registrable, ABC):
    """Finds the tokens of a text, as (start, end) character offsets in order."""

    default_type = "regex"

    @abstractmethod
    def spans(self, text: str) -> list[tuple[int, int]]: ...


@Tokenizer.register("regex")
class RegexTokenizer(Tokenizer):
    """Runs of letters and digits, and every other sign alone; scripts without spaces by character."""

    @override
    def spans(self, text: str) -> list[tuple[int, int]]:
        # By default `regex` gives up the GIL for each token, which costs a server more than the search does.
        return [match.span() for match in _TOKEN.finditer(text, concurrent=False)]


@Tokenizer.register("spacy")
class SpacyTokenizer(Tokenizer):
    """spaCy's rules for a language, split further at dashes, slashes, quotes and brackets. Needs no model."""

    # spaCy's affix rules take time quadratic in a word's length.
    _LONGEST_WORD = 200
    # These languages' own tokenizers need a segmenter from another package.
    _BY_CHARACTER = frozenset({"zh", "ja", "th", "ko", "vi"})

    def __init__(self, language: Annotated[str, Field(pattern="^[a-z]{2,3}$")] = "en") -> None:
        import spacy

        try:
            self._tokenizer: Any = spacy.blank("xx" if language in self._BY_CHARACTER else language).tokenizer
        except ImportError as error:
            raise ConfigError(f"spaCy has no tokenizer for the language '{language}'; try 'xx' or 'regex'") from error
        alone = rf"""\p{{Pd}}−/~"“”„«»‘°()\[\]{UNSPACED}\u3000-\u303f\uff01-\uff0f\uff1a-\uff20"""
        # German's rules keep the full stop of ordinals, and so that of a year which ends a sentence.
        self._piece = regex.compile(rf"[0-9]+(?=\.$)|[{alone}]\p{{M}}*|[^{alone}]+")
        self._split = functools.lru_cache(maxsize=200_000)(self._split_chunk)

    @override
    def spans(self, text: str) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        for chunk in _CHUNK.finditer(text, concurrent=False):
            at, word = chunk.start(), chunk[0]
            pieces = self._split(word) if len(word) <= self._LONGEST_WORD else RegexTokenizer().spans(word)
            spans.extend((at + start, at + end) for start, end in pieces)
        return spans

    def _split_chunk(self, chunk: str) -> list[tuple[int, int]]:
        return list(self._pieces(chunk))

    def _pieces(self, chunk: str) -> Iterator[tuple[int, int]]:
        for token in self._tokenizer(chunk):
            for piece in self._piece.finditer(token.text):
                yield token.idx + piece.start(), token.idx + piece.end()
