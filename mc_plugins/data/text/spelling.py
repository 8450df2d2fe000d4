"""What a word's letters alone tell: its shape and a rough stem."""

import re
import zlib

SENTENCE_END = 1
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"[.!?。！？]",
        r"(1[0-9]|20)[0-9]{2}",
        r"[0-9]{2,4}s",
        r"[0-9]{1,2}",
        r"[0-9]+",
        r"[0-9]+(,[0-9]+)+",
        r"[0-9][0-9.,]*",
        r"[0-9]+(st|nd|rd|th)",
        r".*[0-9].*",
    )
]
NUM_SHAPES = len(_SHAPES) + 7
SIGN_SHAPES = (SENTENCE_END, NUM_SHAPES - 1)
_SUFFIX = re.compile(r"(?<=...)(ings?|ions?|ies|ied|ers?|e[sd]|ly|al|[esy])$")
_STEM_LETTERS = 6


def shape_of(word: str) -> int:
    """A small id for the word's form: a kind of number, a pattern of capitals, or a sign. 0 is padding."""
    if not word.isalpha():
        for shape, pattern in enumerate(_SHAPES, start=1):
            if pattern.fullmatch(word):
                return shape
    forms = (word.islower(), word.isupper() and len(word) > 1, word.isupper(), word.istitle(), word.isalpha(), True)
    return len(_SHAPES) + 1 + forms.index(True)


def stem_of(word: str) -> str:
    """Enough of a stem to match `founded` with `founders`. Words with digits stay whole."""
    lower = word.lower()
    return _SUFFIX.sub("", lower)[:_STEM_LETTERS] if lower.isalpha() else lower


def word_hash(word: str) -> int:
    """32 bits that stand for a word where words are compared."""
    return zlib.crc32(word.encode())
