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
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")

_MOST_SHIFT_ON_A_LINE = 0.6
_NARROWEST_GUTTER, _PLAIN_GUTTER = 0.8, 2.0
_SPACES_IN_A_GUTTER = 2.5
_MOST_LINES_OF_A_CELL, _WIDEST_LEADING_IN_A_CELL = 8, 1.45
_NARROWEST_SPACE, _MOST_UNEVEN_SPACES, _RAGGEDNESS = 0.1, 1.8, 0.2
_NEIGHBOURS = 8
_MOST_COLUMNS, _MOST_WORDS_OF_A_LABEL = 50, 5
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

    `spans` has the left and right edge of each cell. `is_full` is set once the line's column is known.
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
    spans: list[tuple[float, float]] = dataclasses.field(default_factory=list)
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
    runs = [_from_left_to_right(run) for run in _runs_on_one_baseline(words)]
    for index, run in enumerate(runs):
        near = runs[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        for cell in [run] if _is_justified(run, near) else _cells(run):
            _place(_line_of(cell, page), lines)
    unlabelled = [field for field in fields if not _put_beside_its_label(field, lines)]
    for line in lines:
        _join_labels_to_values(line)
    return lines + [PrintedLine.aside(f"{field.label.rstrip(':')}: {field.value}", page) for field in unlabelled]


def _runs_on_one_baseline(words: list[Word]) -> Iterator[list[Word]]:
    start = 0
    for index, (before, word) in enumerate(itertools.pairwise(words), start=1):
        if abs(word.baseline - before.baseline) > _MOST_SHIFT_ON_A_LINE * max(word.size, before.size):
            yield words[start:index]
            start = index
    if words:
        yield words[start:]


def _from_left_to_right(run: list[Word]) -> list[Word]:
    """Letters that a font lacks are drawn after their line, in another font, into the holes that were left for them."""
    is_in_order = all(before.left <= word.left + word.size for before, word in itertools.pairwise(run))
    if is_in_order or any(_RIGHT_TO_LEFT.search(word.text) for word in run):
        return run
    ordered: list[Word] = []
    for word in sorted(run, key=lambda word: word.left):
        if ordered and abs(word.left - ordered[-1].right) < _NARROWEST_SPACE * word.size:
            ordered[-1] = ordered[-1]._replace(text=ordered[-1].text + word.text, right=word.right)
        else:
            ordered.append(word)
    return ordered


def _gaps(run: list[Word]) -> list[float]:
    size = max(word.size for word in run)
    return [(word.left - before.right) / size for before, word in itertools.pairwise(run)]


def _is_justified(run: list[Word], near: list[list[Word]]) -> bool:
    """Its spaces may be as wide as gutters, but they are all alike, and it ends where lines of prose do."""
    gaps = [gap for gap in _gaps(run) if gap > _NARROWEST_SPACE]
    if not gaps or not _NARROWEST_GUTTER < max(gaps) < _MOST_UNEVEN_SPACES * min(gaps):
        return False
    if max(gaps) > _PLAIN_GUTTER and not any(character.isalpha() or character == "," for character in run[-1].text):
        return False
    level = [other for other in near if abs(other[-1].right - run[-1].right) < _RAGGEDNESS * run[-1].size]
    return any(len(other) > 2 and max(_gaps(other)) < _NARROWEST_GUTTER for other in level)


def _cells(run: list[Word]) -> Iterator[list[Word]]:
    """Parts a line at its gutters."""
    gaps = _gaps(run)
    narrowest = min((gap for gap in gaps if gap > _NARROWEST_SPACE), default=0)
    start = 0
    for index, gap in enumerate(gaps, start=1):
        before = run[index - 1].text
        if gap < _NARROWEST_GUTTER or (index == 1 and _is_marker(before, len(run), gaps)):
            continue
        stands_out = gap > _SPACES_IN_A_GUTTER * narrowest or narrowest > _NARROWEST_GUTTER
        # Typesetters stretch the space after a sign most.
        follows_a_sign = before[-1] in ".,;:!?"
        is_in_prose = follows_a_sign and index - start > _MOST_WORDS_OF_A_LABEL
        if gap > (2 if is_in_prose else 1) * _PLAIN_GUTTER or (stands_out and not follows_a_sign):
            yield run[start:index]
            start = index
    yield run[start:]


def _is_marker(text: str, words: int, gaps: list[float]) -> bool:
    """Whether a line's first word is a bullet or the number of an item, and not the first cell of a row."""
    has_other_gutters = words > 2 and max(gaps[1:]) > _PLAIN_GUTTER
    is_chapter_number = text.isdecimal() and gaps[0] < _PLAIN_GUTTER
    return not has_other_gutters and (is_chapter_number or bool(BULLET.fullmatch(text) or NUMBER.fullmatch(text)))


def _line_of(words: list[Word], page: int) -> PrintedLine:
    # Neither a large initial nor small type, such as a footnote's mark, stands for the line.
    typical = max(words, key=lambda word: (len(word.text) > 1, word.size))
    left, right = min(word.left for word in words), max(word.right for word in words)
    return PrintedLine(
        [" ".join(word.text for word in words)],
        page,
        left=left,
        right=right,
        baseline=typical.baseline,
        bottom=typical.baseline,
        size=typical.size,
        first_word_width=words[0].right - words[0].left,
        spans=[(left, right)],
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
        row.spans += new.spans
        row.right = new.right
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
    left = row.spans[-1][0]
    is_under_it = new.right > left and left - 2 * new.size < new.left < row.right
    return is_under_it and lowest <= new.baseline < row.baseline and lines_above < 4 * _MOST_LINES_OF_A_CELL


def _put_beside_its_label(field: Field, lines: list[PrintedLine]) -> bool:
    """The words that are printed to the left of a field name it better than its own name, such as `Text7`, does."""
    labels = [
        line
        for line in lines[:_MOST_LINES_TO_SEARCH_FOR_A_LABEL]
        if field.bottom - line.size / 2 <= line.baseline <= field.top and line.spans[-1][0] < field.left
    ]
    if not labels or not field.may_follow_a_label:
        return False
    line = max(labels, key=lambda line: line.right)
    if line.right > field.left + line.size:
        return False
    line.cells.append(field.value)
    line.spans.append((field.left, field.left))
    return True


def _join_labels_to_values(line: PrintedLine) -> None:
    """`Rent:` and `$900` are one field, however far apart they are set."""
    cells, spans = line.cells[:1], line.spans[:1]
    for cell, span in zip(line.cells[1:], line.spans[1:], strict=True):
        if cells[-1].endswith(":") and not cell.endswith(":"):
            cells[-1] += f" {cell}"
        else:
            cells.append(cell)
            spans.append(span)
    line.cells, line.spans = cells, spans


def restore_empty_cells(lines: list[PrintedLine]) -> None:
    """A table may run over pages, so this is for the whole document."""
    for are_rows, rows in itertools.groupby((line for line in lines if not line.is_aside), lambda line: line.is_row):
        if are_rows:
            _align(list(rows))


def _align(rows: list[PrintedLine]) -> None:
    """Puts each cell of a short row under the nearest cell of the table's longest row."""
    columns = max((row.spans for row in rows), key=len)
    if len(columns) > _MOST_COLUMNS:
        return
    for row in rows:
        cells = {_nearest(span, columns): cell for span, cell in zip(row.spans, row.cells, strict=True)}
        if len(cells) == len(row.cells):
            row.cells = [cells.get(column, "") for column in range(max(cells) + 1)]


def _nearest(span: tuple[float, float], columns: list[tuple[float, float]]) -> int:
    overlaps = [min(span[1], right) - max(span[0], left) for left, right in columns]
    return overlaps.index(max(overlaps))
