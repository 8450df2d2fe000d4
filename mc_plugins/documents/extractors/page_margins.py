"""Running headers and footers, page numbers and footnotes: what stands between the halves of a sentence."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from mc_plugins.documents.extractors.page_lines import PrintedLine

_PAGE_NUMBER = re.compile(
    r"[-–—\[( ]*(?:(?:page|p\.|seite|página|pagina)\s*)?(?:\d{1,4}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?:\s*(?:of|/|von|de|sur)\s*\d{1,4})?[-–—\]) ]*",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d{1,9}")
_MOST_LINES_IN_A_MARGIN, _MOST_PARTS_OF_A_HEADER = 3, 3
# In ems: a header stands further from the text than lines do from each other.
_NARROWEST_SET_OFF = 1.7
_LARGEST_RUNNING_TYPE, _LARGEST_FOOTNOTE_TYPE = 1.25, 0.93
_MOST_UNNUMBERED_PAGES = 50
_LONGEST_RUNNING_LINE = 300


def is_page_number(text: str) -> bool:
    return _PAGE_NUMBER.fullmatch(text) is not None


def without_margins(pages: list[list[PrintedLine]], body_size: float) -> list[list[PrintedLine]]:
    """Drops page numbers and what only repeats. The rest of the margins, and footnotes, are marked as asides."""
    margins = [line for page in pages for line in _in_margins(page) if _may_be_running(line, body_size)]
    patterns = Counter(map(_pattern, margins))
    repeated = {id(line) for line in margins if patterns[_pattern(line)] > 1 or _numbers_its_page(line)}
    # A header that names its section may come only once, but it stands where the others do.
    lines_at = Counter(round(line.baseline) for page in pages for line in page)
    repeated_at = Counter(round(line.baseline) for line in margins if id(line) in repeated)
    dropped: set[int] = set()
    seen: set[Hashable] = set()
    for line in margins:
        height = round(line.baseline)
        if id(line) in repeated or 2 * repeated_at[height] > lines_at[height]:
            line.is_aside = True
            identities = set(_identities(line))
            line.cells = [" ".join(cell for cell in line.cells if not _is_number_of(cell, line.page))]
            if not line.text or identities & seen:
                dropped.add(id(line))
            seen |= identities
    kept = [[line for line in page if id(line) not in dropped] for page in pages]
    for page in kept:
        _set_footnotes_aside(page, body_size)
    return kept


def _in_margins(page: list[PrintedLine]) -> list[PrintedLine]:
    """The few lines at the top and at the bottom that a gap parts from the rest."""
    downwards = sorted((line for line in page if not line.is_aside), key=lambda line: -line.baseline)
    found: dict[int, PrintedLine] = {}
    for lines in (downwards, downwards[::-1]):
        for count, line in enumerate(lines[:_MOST_LINES_IN_A_MARGIN], start=1):
            inner = lines[count] if count < len(lines) else None
            if inner and _are_of_one_table(line, inner):
                break
            if inner is None or abs(line.baseline - inner.baseline) > _NARROWEST_SET_OFF * line.size:
                found |= {id(each): each for each in lines[:count]}
    return list(found.values())


def _are_of_one_table(line: PrintedLine, other: PrintedLine) -> bool:
    """A header may have a left and a right part, but these seldom stand over the cells of a table."""
    if not line.is_row or not other.is_row:
        return False
    overlaps = (
        left < other_right and other_left < right
        for (left, right), (other_left, other_right) in zip(line.spans, other.spans, strict=False)
    )
    return all(overlaps) or min(len(line.cells), len(other.cells)) > _MOST_PARTS_OF_A_HEADER


def _may_be_running(line: PrintedLine, body_size: float) -> bool:
    return line.size <= _LARGEST_RUNNING_TYPE * body_size and len(line.text) <= _LONGEST_RUNNING_LINE


def _pattern(line: PrintedLine) -> tuple[str, int]:
    return _DIGITS.sub("0", line.text), round(line.baseline)


def _numbers_its_page(line: PrintedLine) -> bool:
    return not line.is_row and _is_number_of(line.text, line.page)


def _is_number_of(text: str, page: int) -> bool:
    """A number that is far from the page's own may be a year or a total."""
    digits = _DIGITS.search(text)
    return is_page_number(text) and (digits is None or -_MOST_UNNUMBERED_PAGES <= int(digits[0]) - page <= 1)


def _identities(line: PrintedLine) -> Iterator[Hashable]:
    """Two lines share one if they are equal, or differ only in a number that rises with the page."""
    text = line.text
    yield text
    for number in _DIGITS.finditer(text):
        if int(number[0]) <= line.page + 1 or is_page_number(text):
            yield text[: number.start()], int(number[0]) - line.page, text[number.end() :]


def _set_footnotes_aside(page: list[PrintedLine], body_size: float) -> None:
    """Footnotes are the lines in small type with which a page ends, below a gap."""
    body = [line for line in page if not line.is_aside]
    large = [index for index, line in enumerate(body) if line.size > _LARGEST_FOOTNOTE_TYPE * body_size]
    notes = body[large[-1] + 1 :] if large else []
    if notes and abs(body[large[-1]].bottom - notes[0].baseline) > _NARROWEST_SET_OFF * notes[0].size:
        for line in notes:
            line.is_aside = True
