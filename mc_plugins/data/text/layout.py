"""The layout of plain text: its paragraphs, headings, list items, fields and table cells.

A line break that only wraps a paragraph is no layout, so a wrapped text has the lines of the unwrapped one.
"""

import enum
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Kind(enum.IntEnum):
    PROSE = 0
    HEADING = 1
    ITEM = 2
    FIELD = 3
    """A label and its value, as in `Rent: $900`."""
    ROW = 4
    HEADER = 5
    """The first row of a table."""
    RULE = 6
    """A line that is drawn with signs."""


class Cell(NamedTuple):
    """`header` is the start and end of the first cell of its column."""

    start: int
    end: int
    header: tuple[int, int] | None = None


class Line(NamedTuple):
    """Its offsets leave out the space around it."""

    start: int
    end: int
    kind: Kind
    opens_paragraph: bool
    cells: tuple[Cell, ...] = ()


_RUNS_ON = (Kind.PROSE, Kind.ITEM, Kind.FIELD)
_SIGNS_OF_LAYOUT = re.compile(r"[\n\r\t|│\f\u2028\u2029]")
_LINE = re.compile(r"\S(?:[^\n\r\f\u2028\u2029]*\S)?")
_BLANK_LINE = re.compile(r"[\f\u2029]|(?>\r\n|[\n\r])[^\S\n\r]*+[\n\r]")
_RULE = re.compile(r"[-=_*~+|:─═│┼ \t]{3,}")
_MARKED_HEADING = re.compile(r"#{1,6} ")
_MARKER = re.compile(r"(?:[-*+•◦▪‣–]|\d{1,2}(?:\.\d{1,2})*[.)]|\d{1,2}(?:\.\d{1,2})+|\(?[a-z]\)|\([ivx\d]+\))[ \t]+")
_LABEL = re.compile(r"""[*_"]*[^\W_][^\s:=]*+(?: (?!\.\.|[-–] )[^\s:=]++){0,5}+(?: *:[*_]*(?:\s|$)| +[=\-–] | \.{4})""")
_SEPARATOR = re.compile(r"[|│]|(?<!:)(?<!:\t)\t")
_GAP = re.compile(r"(?<![ :]) {2,}")
_END_OF_PROSE = re.compile(r"""[.!?:]["'”’)\]]*$""")
_WORD = re.compile(r"\S+")
_PLACEHOLDER = re.compile(r"[_.…\s]+")
_AFTER_A_BLANK_FIELD = re.compile(r":[*_.…\s]*[\n\r][ \t]*$")

_NARROWEST_WRAP, _WIDEST_WRAP = 30, 160
_LONGEST_SHORT_LINE = 32
# Letters differ in width, so the lines that fill a printed page differ in length.
_FULL_SHARE = 0.8
_FEWEST_WORDS_OF_A_WRAPPED_LINE = 4
_SHARE_OF_FIELDS = 0.3
_LONGEST_ENDING = 8
_LONGEST_BLANK = 80
_MOST_HEADING_WORDS, _MOST_HEADING_CHARACTERS = 12, 90
_SHORTEST_LONE_PARAGRAPH = 160


def may_cross_a_border(span: str) -> bool:
    """A quick test, which nearly all answers in prose pass."""
    return "  " in span or has_layout(span)


def has_layout(text: str) -> bool:
    return _SIGNS_OF_LAYOUT.search(text) is not None


def lines_of(text: str) -> list[Line]:
    """The lines that the writer meant, in order."""
    lines = [line for block in _blocks(text) for line in _unwrapped(text, _classified(text, block))]
    for index, line in enumerate(lines[:-1]):
        before, after = lines[index - 1] if index else None, lines[index + 1]
        if _is_heading(text, before, line, after):
            lines[index] = line._replace(kind=Kind.HEADING, opens_paragraph=True)
        elif line.kind == Kind.PROSE and line.end - line.start >= _SHORTEST_LONE_PARAGRAPH and _ends_prose(text, line):
            lines[index + 1] = after._replace(opens_paragraph=True)
    return lines


def borders_of(text: str) -> list[int]:
    """Where each paragraph, heading, item, field and cell starts. Plain lines, as of an address, belong together."""
    borders, before = set(), None
    for line in lines_of(text):
        if (
            line.opens_paragraph
            or line.kind != Kind.PROSE
            or (before and (before.cells or before.kind not in _RUNS_ON))
        ):
            borders.add(line.start)
        borders.update(cell.start for cell in line.cells)
        before = line
    return sorted(borders)


def stands_for_a_blank(text: str, start: int, end: int) -> bool:
    """Whether a span is what follows a label with no value: a line to write on, or the next field with its label."""
    if _PLACEHOLDER.fullmatch(text, start, end):
        return True
    after_blank = _AFTER_A_BLANK_FIELD.search(text, max(0, start - _LONGEST_BLANK), start)
    return bool(after_blank and _LABEL.match(text, start, end))


def _blocks(text: str) -> Iterator[list[tuple[int, int]]]:
    """The spans of the lines between each two blank ones."""
    block: list[tuple[int, int]] = []
    for match in _LINE.finditer(text):
        if block and _BLANK_LINE.search(text, block[-1][1], match.start()):
            yield block
            block = []
        block.append(match.span())
    if block:
        yield block


def _classified(text: str, block: Sequence[tuple[int, int]]) -> list[Line]:
    """One line for each of the block's. A lone marker or label in the midst of prose is there by chance."""
    markers = [_MARKER.match(text, *span) for span in block]
    labels = [_LABEL.match(text, *span) for span in block]
    is_list = sum(map(bool, markers)) > 1
    width = max(end - start for start, end in block)
    follow_full = [False, *(_is_full(text, *above, start, width) for above, (start, _) in itertools.pairwise(block))]
    looks_wrapped = all(follow_full[1:]) and not labels[0] and text[block[-1][1] - 1] == "."
    is_form = sum(map(bool, labels)) >= max(2, _SHARE_OF_FIELDS * len(block)) and not looks_wrapped
    after_markers = [
        (marker.end() if marker else start, end) for marker, (start, end) in zip(markers, block, strict=True)
    ]
    all_cells = _cells(text, after_markers)
    lines: list[Line] = []
    header: Sequence[Cell] = ()
    for index, (start, end) in enumerate(block):
        stands_out = not follow_full[index]
        kind, cells = Kind.PROSE, all_cells[index]
        if _RULE.fullmatch(text, start, end):
            kind = Kind.RULE
        elif _MARKED_HEADING.match(text, start, end):
            kind = Kind.HEADING
        elif cells and all(_LABEL.match(text[cell.start : cell.end].strip()) for cell in cells):
            kind = Kind.FIELD
        elif cells:
            kind = Kind.ROW if header else Kind.HEADER
            cells = _under(text, header, cells)
        elif markers[index] and (is_list or stands_out):
            kind = Kind.ITEM
        elif labels[index] and (is_form or (stands_out and end - start <= _WIDEST_WRAP and _is_alone(block, index))):
            kind = Kind.FIELD
        if kind == Kind.HEADER:
            header = cells
        elif kind not in (Kind.ROW, Kind.RULE):
            header = ()
        lines.append(Line(start, end, kind, index == 0, () if kind == Kind.RULE else tuple(cells)))
    return lines


def _is_alone(block: Sequence[tuple[int, int]], index: int) -> bool:
    """Whether a line ends where it is seen to end, since it is the last or a short one."""
    start, end = block[index]
    return index == len(block) - 1 or end - start < _LONGEST_SHORT_LINE


def _cells(text: str, block: Sequence[tuple[int, int]]) -> list[list[Cell]]:
    """Tabs and bars always part cells. Spaces do if there are three, or two that line up with a neighbour's."""
    gaps = [[match.span() for match in _GAP.finditer(text, *span)] for span in block]
    edges = [
        {(side, edge - start) for gap in own for side, edge in enumerate(gap)}
        for own, (start, _) in zip(gaps, block, strict=True)
    ]
    rows = []
    for index, (start, end) in enumerate(block):
        cuts = [match.span() for match in _SEPARATOR.finditer(text, start, end)]
        if not cuts and gaps[index]:
            beside = set().union(*edges[max(0, index - 1) : index], *edges[index + 1 : index + 2])
            cuts = [
                (low, high)
                for low, high in gaps[index]
                if high - low > 2 or (text[low - 1] not in ".!?" and {(0, low - start), (1, high - start)} & beside)
            ]
        bounds = [start, *(edge for cut in cuts for edge in cut), end]
        cells = [Cell(low, high) for low, high in zip(bounds[::2], bounds[1::2], strict=True)]
        while cuts and start > 0 and text[start - 1] == "\t":  # An empty first cell looks like an indent.
            cells.insert(0, Cell(start, start))
            start -= 1
        rows.append(cells if cuts else [])
    return rows


def _under(text: str, header: Sequence[Cell], cells: Sequence[Cell]) -> list[Cell]:
    """Spaces do not show an empty cell, so in a row that has fewer, each belongs to the header that it lies under."""
    if len(cells) < len(header) and not _SEPARATOR.search(text, cells[0].start, cells[-1].end):
        shift = text.rfind("\n", 0, cells[0].start) - text.rfind("\n", 0, header[0].start)
        header = [
            max(header, key=lambda top: min(top.end + shift, cell.end) - max(top.start + shift, cell.start))
            for cell in cells
        ]
    return [cell._replace(header=header[at][:2]) if at < len(header) else cell for at, cell in enumerate(cells)]


def _is_full(text: str, start: int, end: int, next_start: int, width: int) -> bool:
    """Whether the next line's first word might not have fitted on this one."""
    word = _WORD.match(text, next_start)
    return word is not None and width <= _WIDEST_WRAP and end - start + 1 + len(word[0]) > _FULL_SHARE * width


def _unwrapped(text: str, block: Sequence[Line]) -> Iterator[Line]:
    """Joins each run of full lines that reads as prose. The lines of an address may be full too, but do not."""
    width = max(line.end - line.start for line in block)
    run = [block[0]]
    for line in (*block[1:], None):
        if line and _may_continue(text, run[-1], line, width):
            run.append(line)
            continue
        goes_on_in_lower_case = any(text[each.start].islower() for each in run[1:])
        ends_as_prose = width >= _NARROWEST_WRAP and _ends_prose(text, run[-1])
        if len(run) > 1 and (goes_on_in_lower_case or ends_as_prose):
            yield run[0]._replace(end=run[-1].end)
        else:
            yield from run
        run = [line] if line else []


def _may_continue(text: str, last: Line, line: Line, width: int) -> bool:
    if line.kind != Kind.PROSE or last.cells or last.kind not in _RUNS_ON:
        return False
    has_words = text.count(" ", last.start, last.end) + 1 >= _FEWEST_WORDS_OF_A_WRAPPED_LINE
    if _is_full(text, last.start, last.end, line.start, width):
        return has_words or width >= _NARROWEST_WRAP or text[line.start].islower()
    return has_words and text[line.start].islower() and not _ends_prose(text, last)


def _ends_prose(text: str, line: Line) -> bool:
    return _END_OF_PROSE.search(text, max(line.start, line.end - _LONGEST_ENDING), line.end) is not None


def _is_heading(text: str, before: Line | None, line: Line, after: Line) -> bool:
    """A short line that is no sentence, and stands above what it names."""
    if line.kind == Kind.HEADING:
        return True
    if line.kind == Kind.ITEM:
        is_candidate = text[line.start].isdigit() and after.kind != Kind.ITEM
    else:
        is_candidate = line.kind == Kind.PROSE or (line.kind == Kind.FIELD and text[line.end - 1] == ":")
    if not is_candidate or line.end - line.start > _MOST_HEADING_CHARACTERS:
        return False
    words = text[line.start : line.end]
    is_set_off = line.opens_paragraph or before is None or text[before.end - 1] in ".!"
    is_title = len(words.split()) <= _MOST_HEADING_WORDS and words[-1] not in ".,;!" and not words[0].islower()
    return is_set_off and is_title
