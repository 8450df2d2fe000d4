"""Giving text that was typed in capitals its usual letter case, on which models lean heavily."""

import dataclasses
from collections.abc import Iterable

import regex

from mc_plugins.data.text.bm25_library import import_bm25s
from mc_plugins.data.text.normal_form import Normalized, normalize

_WORD = regex.compile(r"\p{L}+")
_SENTENCE_START = regex.compile(r"""(?:^|[.!?\n])[\s"'“‘(]{0,9}(\p{L}+)""")
_NO_LOWER_CASE = regex.compile(r"\b\p{Lu}\P{Ll}{9,}")
# A word, or else a code such as INV-17, which keeps its capitals.
_WORD_OR_CODE = regex.compile(r"(?P<word>\p{L}++(?![\-./]?\d))|[\w\-./]+")
_AFTER_SENTENCE = regex.compile(r"""(?<=(?:\A|[.!?]\s|\n\s*\n)[\s"'“‘(]{0,9})""")
# Fewer words in capitals are a name or a heading, unless they are all that the passage has.
_WORDS_OF_A_CLAUSE, _WORDS_OF_A_PASSAGE = 8, 3


def normalize_passage(passage: str) -> Normalized:
    """The passage as a model sees it: in its normal form, and with clauses in capitals set as sentences."""
    normal = normalize(passage)
    text, fewest = normal.text, _WORDS_OF_A_PASSAGE if normal.text.isupper() else _WORDS_OF_A_CLAUSE

    def as_sentences(run: regex.Match[str]) -> str:
        def recased(match: regex.Match[str]) -> str:
            start, end = (run.start() + edge for edge in match.span())
            word = match[0].capitalize() if _AFTER_SENTENCE.match(text, start) else match[0].lower()
            is_whole = not text[end : end + 1].islower()  # A run ends with the first letter of the next word.
            return word if match["word"] and is_whole and len(word) == len(match[0]) else match[0]

        words = sum(word.isupper() and len(word) > 1 for word in run[0].split() if word.rstrip(".,;:!?").isalpha())
        return _WORD_OR_CODE.sub(recased, run[0]) if words >= fewest else run[0]

    return dataclasses.replace(normal, text=_NO_LOWER_CASE.sub(as_sentences, text, concurrent=False))


def normalize_question(question: str, passages: Iterable[str]) -> Normalized:
    """The question as a model sees it. The passages are in their normal form."""
    normal = normalize(question)
    return Normalized(_in_usual_case(normal.text, passages), normal.starts, normal.ends)


def _in_usual_case(question: str, passages: Iterable[str]) -> str:
    """Each word as the passages write it, or else in lower case. Offsets stay as they are."""
    if not question.isupper() or len(_WORD.findall(question)) < 2:
        return question
    spellings: dict[str, str] = {}
    for passage in passages:
        spellings |= _spellings(passage)

    def usual(match: regex.Match[str]) -> str:
        lower = match[0].lower()
        word = spellings.get(lower, lower)
        return word if len(word) == len(match[0]) else match[0]

    recased = _WORD.sub(usual, question)
    return question[:1] + recased[1:]


def _spellings(passage: str) -> dict[str, str]:
    """By its lower case, how the passage writes each word. A capital that only opens a sentence says little."""
    words = _WORD.findall(passage)
    spellings = {word.lower(): word for word in reversed(words)}
    openers = {word.lower() for word in _SENTENCE_START.findall(passage) if word.istitle()}
    plain = openers.intersection(import_bm25s().stopwords.STOPWORDS_EN_PLUS)
    plain |= {word for word in words if word.islower()}
    return spellings | {word: word for word in plain}
