"""From the words of a printed page to its lines and the rows of its tables.

Words come in the order in which they were drawn, which is nearly always the order of reading, columns included.
Distances are in ems, which are multiples of the size of the type. Heights grow upwards.
"""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

BULLET = re.compile(r"[-–*•◦▪▫■□●○‣∙·➢►✓]")
NUMBER = re.compile(r"\d{1,3}(?:\.\d{1,2})*[.)]|[A-Z\d]\d?(?:\.\d{1,2})+|\(?[a-z]\)|[a-z]\.|\([ivx\d]+\)|\[\d{1,3}\]")
LABEL = re.compile(r"[^\W\d_a-z][^\s:,;]*(?: [^\s:,;]+){0,4} ?:(?:\s|$)")

_MOST_SHIFT_ON_A_LINE = 0.6
_NARROWEST_GUTTER, _PLAIN_GUTTER = 0.8, 2.0
_SPACES_IN_A_GUTTER = 2.5
_MOST_LINES_OF_A_CELL, _WIDEST_LEADING_IN_A_CELL = 8, 1.45
_FEWEST_WORDS_OF_A_JUSTIFIED_LINE = 3
_MOST_LINES_TO_SEARCH_FOR_A_LABEL = 500


class Word(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_bold: bool
    is_fixed_width: bool


class Field(NamedTuple):
    """A filled-in field of a form."""

    label: str
    value: str
    left: float
    bottom: float
    top: float
    may_follow_a_label: bool


@dataclasses.dataclass(slots=True)
class PrintedLine:
    """A line, or a row whose cells may wrap, with `\\n` where they do. `baseline` is the first and `bottom` the last.

    An aside is no part of the running text, so it waits until the paragraph around it has ended.
    """

    cells: list[str]
    page: int
    left: float = 0
    right: float = 0
    baseline: float = 0
    bottom: float = 0
    size: float = 1
    first_word_width: float = 0
    last_cell_left: float = 0
    is_bold: bool = False
    is_fixed_width: bool = False
    is_aside: bool = False
    is_full: bool = False

    @classmethod
    def aside(cls, text: str, page: int) -> "PrintedLine":
        return cls([text], page, is_aside=True)

    @property
    def text(self) -> str:
        return "\t".join(self.cells)

    @property
    def is_row(self) -> bool:
        return len(self.cells) > 1


def lines_from(words: list[Word], fields: list[Field], page: int) -> list[PrintedLine]:
    lines: list[PrintedLine] = []
    for run in _runs_on_one_baseline(words):
        for cell in _cells(run):
            _place(_line_of(cell, page), lines)
    unlabelled = [field for field in fields if not _put_beside_its_label(field, lines)]
    for line in lines:
        line.cells = _with_labels_joined(line.cells)
    return lines + [PrintedLine.aside(f"{field.label.rstrip(':')}: {field.value}", page) for field in unlabelled]


def _runs_on_one_baseline(words: list[Word]) -> Iterator[list[Word]]:
    start = 0
    for index, (before, word) in enumerate(itertools.pairwise(words), start=1):
        if abs(word.baseline - before.baseline) > _MOST_SHIFT_ON_A_LINE * max(word.size, before.size):
            yield words[start:index]
            start = index
    if words:
        yield words[start:]


def _cells(run: list[Word]) -> Iterator[list[Word]]:
    """Parts a line at its gutters. The spaces of justified text may be as wide, but are all alike."""
    size = max(word.size for word in run)
    gaps = [(word.left - before.right) / size for before, word in itertools.pairwise(run)]
    narrowest = min((gap for gap in gaps if gap > 0.1), default=0)
    is_justified = (
        len(run) >= _FEWEST_WORDS_OF_A_JUSTIFIED_LINE
        and max(gaps) < 1.1 * narrowest
        and any(word.text[0].islower() for word in run)
    )
    start = 0
    for index, gap in enumerate(gaps, start=1):
        before = run[index - 1].text
        if gap < _NARROWEST_GUTTER or is_justified or (index == 1 and _is_marker(before, len(run), gaps)):
            continue
        stands_out = gap > _SPACES_IN_A_GUTTER * narrowest or narrowest > _NARROWEST_GUTTER
        if gap > _PLAIN_GUTTER or (stands_out and before[-1] not in ".,;:!?"):
            yield run[start:index]
            start = index
    yield run[start:]


def _is_marker(text: str, words: int, gaps: list[float]) -> bool:
    """Whether a line's first word is a bullet or the number of an item, and not the first cell of a row."""
    has_other_gutters = words > 2 and max(gaps[1:]) > _PLAIN_GUTTER
    is_chapter_number = text.isdecimal() and gaps[0] < _PLAIN_GUTTER
    return not has_other_gutters and (is_chapter_number or bool(BULLET.fullmatch(text) or NUMBER.fullmatch(text)))


def _line_of(words: list[Word], page: int) -> PrintedLine:
    longest = max(words, key=lambda word: len(word.text))  # It is no footnote's mark.
    left = min(word.left for word in words)
    return PrintedLine(
        [" ".join(word.text for word in words)],
        page,
        left=left,
        right=max(word.right for word in words),
        baseline=longest.baseline,
        bottom=longest.baseline,
        size=longest.size,
        first_word_width=words[0].right - words[0].left,
        last_cell_left=left,
        is_bold=all(word.is_bold for word in words),
        is_fixed_width=all(word.is_fixed_width for word in words),
    )


def _place(new: PrintedLine, lines: list[PrintedLine]) -> None:
    """Adds a piece of text as more of the last cell, as the next cell of a row, or as a line of its own."""
    if count := _lines_to_the_left(new, lines):
        row, *wrapped = lines[-count:]
        del lines[len(lines) - len(wrapped) :]
        for line in wrapped:
            row.cells[-1] += f"\n{line.text}"
        row.cells += new.cells
        row.bottom = min(line.bottom for line in (row, *wrapped, new))
        row.right, row.last_cell_left = new.right, new.left
    elif lines and _wraps_the_last_cell(new, lines[-1]):
        row = lines[-1]
        row.cells[-1] += f"\n{new.text}"
        row.bottom, row.right = min(row.bottom, new.bottom), max(row.right, new.right)
    else:
        lines.append(new)


def _lines_to_the_left(new: PrintedLine, lines: list[PrintedLine]) -> int:
    """How many of the last lines make up the cell before this one. Many lines are a column of text, not a cell."""
    count = 0
    for line in reversed(lines[-_MOST_LINES_OF_A_CELL - 1 :]):
        is_above = line.bottom > new.baseline + _MOST_SHIFT_ON_A_LINE * new.size
        if is_above or line.right > new.left:
            break
        count += 1
        if line.is_row:
            return count if count == 1 else 0
    if not 0 < count <= _MOST_LINES_OF_A_CELL:
        return 0
    is_level = lines[-count].baseline > new.baseline - 2 * new.size
    return count if is_level else 0


def _wraps_the_last_cell(new: PrintedLine, row: PrintedLine) -> bool:
    if not row.is_row or LABEL.match(new.text):
        return False
    lines_above = row.cells[-1].count("\n") + 1
    lowest = min(row.bottom, row.baseline - (lines_above - 1) * new.size) - _WIDEST_LEADING_IN_A_CELL * new.size
    is_under_it = new.right > row.last_cell_left and row.last_cell_left - 2 * new.size < new.left < row.right
    return is_under_it and lowest <= new.baseline < row.baseline and lines_above < 4 * _MOST_LINES_OF_A_CELL


def _put_beside_its_label(field: Field, lines: list[PrintedLine]) -> bool:
    """The words that are printed to the left of a field name it better than its own name, such as `Text7`, does."""
    labels = [
        line
        for line in lines[:_MOST_LINES_TO_SEARCH_FOR_A_LABEL]
        if field.bottom - line.size / 2 <= line.baseline <= field.top and line.last_cell_left < field.left
    ]
    if not labels or not field.may_follow_a_label:
        return False
    line = max(labels, key=lambda line: line.right)
    if line.right > field.left + line.size and not line.cells[-1].endswith("_"):
        return False
    line.cells[-1] = line.cells[-1].rstrip("_ ")
    line.cells.append(field.value)
    return True


def _with_labels_joined(cells: list[str]) -> list[str]:
    """`Rent:` and `$900` are one field, however far apart they are set."""
    joined = cells[:1]
    for cell in cells[1:]:
        if joined[-1].endswith(":") and not cell.endswith(":"):
            joined[-1] += f" {cell}"
        else:
            joined.append(cell)
    return joined
