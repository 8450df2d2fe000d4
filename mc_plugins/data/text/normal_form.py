"""The one form in which models see text, and the way back to offsets in the original.

It undoes what typesetting and keyboards do to letters. Unlike NFKC it keeps what carries meaning, such as 10² and ½.
"""

import dataclasses
import functools
import unicodedata
from collections.abc import Callable

import numpy as np
import regex

from mc_plugins.types import Array

# A soft hyphen with the line break that it caused, zero-width signs, and marks of direction.
_INVISIBLE = regex.compile(r"\xad(?:\r?\n)?|[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]")
_JOINER = regex.compile("[\u200c\u200d]")
# In emoji, Persian and Indic scripts a joiner is part of the spelling. After these it is not.
_NEVER_JOINED = regex.compile(r"[\p{ASCII}\p{Latin}\p{Greek}\p{Cyrillic}\u200c\u200d]")
# Ligatures, other widths and fonts, Arabic's positional forms, spaces, and the radicals that PDFs give for Han.
_VARIANTS = (
    r"\u0132\u0133\ufb00-\ufb17\u2f00-\u2fd5\p{Zs}"
    r"\p{dt=Wide}\p{dt=Narrow}\p{dt=Font}\p{dt=Initial}\p{dt=Medial}\p{dt=Final}\p{dt=Isolated}"
)
_VARIANT = regex.compile(f"[{_VARIANTS}]")
_HYPHENS = {"\u2010": "-", "\u2011": "-"}
_MAY_CHANGE = regex.compile(
    rf"(?=.[\p{{GCB=Extend}}\p{{GCB=SpacingMark}}\p{{GCB=V}}\p{{GCB=T}}\u200d]"
    rf"|(?! )[{_VARIANTS}\u200c\u200d\u2010\u2011\p{{NFC_QC=No}}])\X"
)
_ODD = regex.compile("[\u200c\u200d\u2010]")
_EAST_ASIAN = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_SAME_SIGN = str.maketrans("‘’‚′“”„–—−‐", "'" * 4 + '"' * 3 + "-" * 4)
_NEEDS_FOLDING = regex.compile(r"\s+|.\p{M}+|[^\x00-\x7f]")


@dataclasses.dataclass(frozen=True)
class Normalized:
    """A rewritten text. Its character i came from `starts[i]` to `ends[i]` of the original; None: from i alone."""

    text: str
    starts: Array | None = None
    ends: Array | None = None

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` came from."""
        if self.starts is None or self.ends is None:
            return start, end
        if start >= end:
            edge = int(self.ends[end - 1]) if end else 0
            return edge, edge
        return int(self.starts[start]), int(self.ends[end - 1])

    def rewritten(self, start: int, end: int) -> tuple[int, int]:
        """What became of a stretch of the original."""
        if self.starts is None or self.ends is None:
            return start, end
        return int(np.searchsorted(self.ends, start, side="right")), int(np.searchsorted(self.starts, end))

    def replace(self, pattern: regex.Pattern[str], replacement: Callable[[str], str]) -> "Normalized":
        """Each character of a replacement comes from the whole of its match."""
        matches = ((match, replacement(match[0])) for match in pattern.finditer(self.text, concurrent=False))
        changes = [(match.start(), match.end(), new) for match, new in matches if new != match[0]]
        if not changes:
            return self
        starts = np.arange(len(self.text), dtype=np.int32) if self.starts is None else self.starts.copy()
        ends = np.arange(1, len(self.text) + 1, dtype=np.int32) if self.ends is None else self.ends.copy()
        copies, pieces, done = np.ones(len(self.text), np.int32), [], 0
        for start, end, new in changes:
            pieces += [self.text[done:start], new]
            copies[start:end] = 0
            copies[start], ends[start], done = len(new), ends[end - 1], end
        return Normalized("".join(pieces) + self.text[done:], starts.repeat(copies), ends.repeat(copies))


def normalize(text: str) -> Normalized:
    if text.isascii():
        return Normalized(text)
    visible = Normalized(text).replace(_INVISIBLE, lambda _: "")
    if unicodedata.is_normalized("NFKC", visible.text) and not _ODD.search(visible.text):
        return visible
    # In Chinese, Japanese and Korean, full-width punctuation is the plain kind.
    keeps_wide_signs = _EAST_ASIAN.search(text) is not None
    return visible.replace(_MAY_CHANGE, functools.partial(_plain_grapheme, keeps_wide_signs=keeps_wide_signs))


@functools.lru_cache(maxsize=10_000)
def _plain_grapheme(grapheme: str, keeps_wide_signs: bool) -> str:
    plain = "".join(_plain_character(character, keeps_wide_signs) for character in grapheme)
    if _NEVER_JOINED.match(plain):
        plain = _JOINER.sub("", plain)
    return unicodedata.normalize("NFC", plain)


def _plain_character(character: str, keeps_wide_signs: bool) -> str:
    if not _VARIANT.match(character) or (keeps_wide_signs and unicodedata.category(character)[0] in "PS"):
        return _HYPHENS.get(character, character)
    plain = unicodedata.normalize("NFKC", character)
    return character if " " in plain and plain != " " else plain  # A few signs stand for whole phrases.


def folded(text: str) -> str:
    """A text for comparing: two are equal if they differ only in form, letter case, spacing, quotes or dashes."""
    if text.isascii():
        return "".join(text.lower().split())
    plain = unicodedata.normalize("NFKC", normalize(text).text).casefold()
    return "".join(plain.translate(_SAME_SIGN).split())


def fold(text: str) -> Normalized:
    """`folded`, with the way back to the text."""
    rewritten = normalize(text).replace(_NEEDS_FOLDING, folded)
    return dataclasses.replace(rewritten, text=rewritten.text.lower())  # What is left to lower is ASCII.
