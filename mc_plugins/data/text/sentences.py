"""Where sentences end."""

import itertools
import re
from collections.abc import Iterator

_SHORT_FORMS = "Mr Mrs Ms Dr Prof St Mt Ft Lt Col Gen Capt Sgt Sen Rep Gov Rev Fig No vs cf e.g i.e v".split()  # noqa: SIM905
_NOT_AFTER_A_SHORT_FORM = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _SHORT_FORMS) + r"(?<!\b[A-Z]\.)"
SENTENCE_END = re.compile(
    rf"""[.!?]{_NOT_AFTER_A_SHORT_FORM}["')”’]*+(?:\[[\w ]{{1,20}}\])*+\s++(?![a-z])|[。！？]\s*+|\n[^\S\n]*+\n\s*+"""
)
"""Up to the start of the next sentence. A footnote's mark stays with the sentence before it."""

_LONGEST = 600


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, without the space around it.

    A list or a log has no sentences, so what is too long for one is cut at a line break, or else at a space.
    """
    edges = [0, *(match.end() for match in SENTENCE_END.finditer(text)), len(text)]
    spans = []
    for low, high in itertools.pairwise(edges):
        for start, end in _short_pieces(text, low, high):
            piece = text[start:end]
            if length := len(piece.strip()):
                start += len(piece) - len(piece.lstrip())
                spans.append((start, start + length))
    return spans


def _short_pieces(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > _LONGEST:
        low, high = start + _LONGEST // 3, start + _LONGEST
        cut = next((found for sign in "\n " if (found := text.rfind(sign, low, high)) >= 0), high)
        yield start, cut
        start = cut
    yield start, end
