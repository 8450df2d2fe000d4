"""Finding a gold answer in its passage, when its offset is missing or wrong or it is spelled otherwise."""

import functools
from collections.abc import Iterator, Sequence

from mc_plugins.data.readers.spelled_values import spellings
from mc_plugins.data.readers.values import Typed
from mc_plugins.data.text.normal_form import fold, folded
from mc_plugins.data.text.units import whole_units
from mc_plugins.types import Answer

Stretch = tuple[int, int]

_MOST_TRIED = 50
_folded_passage = functools.lru_cache(maxsize=1)(fold)


def place_answer(answer: Answer, context: str) -> Answer:
    """Points an answer at its place, where it takes the passage's spelling. If it is nowhere, it has no start."""
    is_marked = answer.start is not None and answer.start >= 0
    place = _near(answer.text, answer.start or 0, context) if is_marked else _first(answer.text, context)
    return Answer(context[place[0] : place[1]], place[0]) if place else Answer(str(answer.text))


def _near(text: str, offset: int, context: str) -> Stretch | None:
    """The occurrence that the offset marks, however it was counted, or else the nearest."""
    if context.startswith(text, offset) and not isinstance(text, Typed):
        return offset, offset + len(text)
    exact, loose, valued = list(_exact(text, context)), list(_loose(text, context)), spellings(text, context)
    kinds = (valued, exact, loose) if isinstance(text, Typed) else (exact, loose, valued)
    for counting in range(len(_offsets(""))):
        for start, end in (place for kind in kinds for place in _closest(kind, offset)):
            if _offsets(context[:start])[counting] == offset:
                return start, end
    return next((_closest(kind, offset)[0] for kind in kinds if kind), None)


def _closest(places: Sequence[Stretch], offset: int) -> list[Stretch]:
    return sorted(places, key=lambda place: abs(place[0] - offset))[:_MOST_TRIED]


def _offsets(before: str) -> tuple[int, ...]:
    """The offset after a text in code points, in UTF-16 units, with the other kind of line end, and in bytes."""
    length = len(before)
    in_utf16, in_bytes = len(before.encode("utf-16-le")) // 2, len(before.encode())
    return length, in_utf16, length - before.count("\r\n"), length + before.count("\n"), in_bytes


def _first(text: str, context: str) -> Stretch | None:
    """A whole number or word wins over a part of one, and the exact spelling over another."""
    if isinstance(text, Typed) and (valued := spellings(text, context)):
        return valued[0]
    for find in (_exact, _loose):
        words = [place for place in find(text, context) if _is_words(context, *place)]
        if words:
            return next((place for place in words[:_MOST_TRIED] if whole_units(context, *place) == place), words[0])
    return next(iter([*spellings(text, context), *_exact(text, context), *_loose(text, context)]), None)


def _is_words(context: str, start: int, end: int) -> bool:
    return not context[max(start - 1, 0) : start].isalnum() and not context[end : end + 1].isalnum()


def _exact(text: str, context: str) -> Iterator[Stretch]:
    text, start = text.strip(), -1
    while text and (start := context.find(text, start + 1)) >= 0:
        yield start, start + len(text)


def _loose(text: str, context: str) -> Iterator[Stretch]:
    """Occurrences that may differ in form, letter case, spacing, quotes and dashes."""
    passage = _folded_passage(context)
    return (passage.original(*place) for place in _exact(folded(text), passage.text))
