"""From the lines of printed pages to headings, paragraphs, list items and rows. Distances are in ems."""

import enum
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterator

from mc_plugins.documents.extractors.base import Block, BlockKind
from mc_plugins.documents.extractors.hyphens import LineJoiner
from mc_plugins.documents.extractors.page_lines import BULLET, LABEL, NUMBER, PrintedLine, restore_empty_cells
from mc_plugins.documents.extractors.page_margins import without_margins
from mc_plugins.documents.extractors.plain import is_title

_BULLET = re.compile(rf"(?:{BULLET.pattern}) |[•◦▪●]")
_MARKER = re.compile(rf"{_BULLET.pattern}|(?:{NUMBER.pattern}) ")
_END_OF_SENTENCE = re.compile(r"""[.!?:。]["'”’)\]]*\d{0,3}\]?$""")
_LONGEST_ENDING = 12
_USUAL_LEADING = 1.2
# Multiples of the document's leading. A formula or another script pushes the lines of a sentence apart.
_WIDEST_LEADING, _WIDEST_LEADING_IN_A_SENTENCE = 1.18, 1.7
_SIZE_TOLERANCE, _SMALLEST_HEADING_TYPE = 0.08, 1.12
_SMALLEST_INDENT, _NARROWEST_COLUMN, _WIDE_COLUMN = 0.7, 10, 28
_ROOM_FOR_A_SPACE = 1.0
_NEIGHBOURS = 8
_FEWEST_WORDS_OF_A_WRAPPED_LINE = 4
_MOST_HEADING_LINES = 3


class _Break(enum.Enum):
    WRAP = enum.auto()
    LINE = enum.auto()
    PARAGRAPH = enum.auto()


_Paragraph = list[tuple[_Break, PrintedLine]]
"""Each line, with what parts it from the one before."""


def printed_blocks(pages: list[list[PrintedLine]]) -> list[Block]:
    sizes: Counter[float] = Counter()
    for line in itertools.chain(*pages):
        sizes[round(line.size, 1)] += len(line.text)
    if not sizes:
        return []
    body_size = sizes.most_common(1)[0][0]
    pages = without_margins(pages, body_size)
    for page in pages:
        _mark_full_lines(page)
    lines = list(itertools.chain(*pages))
    restore_empty_cells(lines)
    if 2 * sum(line.is_fixed_width and line.is_full for line in lines) > sum(line.is_full for line in lines):
        for line in lines:  # The document is typewritten, so such type is no sign of code.
            line.is_fixed_width = False
    joiner = LineJoiner([line.text for line in lines])
    blocks: list[Block] = []
    for paragraph in _paragraphs(lines, _leading_of(lines)):
        follows_a_row = bool(blocks) and blocks[-1].kind in (BlockKind.HEADER_ROW, BlockKind.ROW)
        blocks.append(_block(paragraph, _kind_of(paragraph, body_size, follows_a_row), joiner))
    return blocks


def _mark_full_lines(page: list[PrintedLine]) -> None:
    """A line is full if the next one's first word would not have fitted into its column."""
    for index, line in enumerate(page):
        near = page[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        rights = sorted(
            each.right for each in near if each.left < line.right and abs(each.left - line.left) < 4 * line.size
        )
        if not rights or line.is_row:
            continue
        # One line may stick out into the margin, but two seldom do.
        edge = rights[-2] if len(rights) > _NEIGHBOURS and rights[-3] > rights[-2] - line.size else rights[-1]
        width = (edge - line.left) / line.size
        is_shared = sum(right > edge - 3 * line.size for right in rights) > 2
        after = page[index + 1] if index + 1 < len(page) and page[index + 1].is_aside == line.is_aside else None
        needed = (after.first_word_width if after else 4 * line.size) + _ROOM_FOR_A_SPACE * line.size
        is_column = width > _WIDE_COLUMN or (width > _NARROWEST_COLUMN and is_shared)
        line.is_full = is_column and line.right + needed > edge


def _leading_of(lines: list[PrintedLine]) -> float:
    """The usual distance between two lines of one sentence."""
    distances = [
        (before.bottom - line.baseline) / line.size
        for before, line in itertools.pairwise(lines)
        if before.is_full and line.text[:1].islower() and not line.is_aside and not _starts_anew(before, line)
    ]
    return statistics.median(distances) if distances else _USUAL_LEADING


def _paragraphs(lines: list[PrintedLine], leading: float) -> Iterator[_Paragraph]:
    current: _Paragraph = []
    asides: list[_Paragraph] = []
    for line in lines:
        if line.is_aside:
            is_near = bool(asides) and asides[-1][-1][1].page == line.page
            kind = _break_before(line, asides[-1], leading) if is_near else _Break.PARAGRAPH
            if kind is _Break.PARAGRAPH:
                asides.append([])
            asides[-1].append((kind, line))
            continue
        kind = _break_before(line, current, leading) if current else _Break.PARAGRAPH
        if kind is _Break.PARAGRAPH:
            if current:
                yield current
            current = []
            if not line.is_row and not _BULLET.match(line.text):  # A table or a list stays in one piece.
                yield from asides
                asides = []
        current.append((kind, line))
    if current:
        yield current
    yield from asides


def _break_before(line: PrintedLine, paragraph: _Paragraph, leading: float) -> _Break:
    first, before = paragraph[0][1], paragraph[-1][1]
    if line.is_row or before.is_row:
        return _Break.PARAGRAPH
    text = line.text
    is_finished = _END_OF_SENTENCE.search(before.text[-_LONGEST_ENDING:]) is not None
    has_words = before.text.count(" ") + 1 >= _FEWEST_WORDS_OF_A_WRAPPED_LINE
    runs_on = not is_finished and (before.is_full or (has_words and text[:1].islower()))
    changes_type = abs(line.size / before.size - 1) > _SIZE_TOLERANCE or line.is_bold != before.is_bold
    if changes_type and not (runs_on and (text[:1].islower() or (before.is_full and not _starts_anew(before, line)))):
        return _Break.PARAGRAPH
    if _MARKER.match(text) and (not runs_on or _MARKER.match(first.text) or text[0] in "•◦▪●"):
        return _Break.PARAGRAPH
    if not _starts_anew(before, line):
        is_in_a_sentence = runs_on and (text[:1].islower() or abs(line.left - before.left) < line.size / 2)
        widest = _WIDEST_LEADING_IN_A_SENTENCE if is_in_a_sentence and before.is_full else _WIDEST_LEADING
        is_apart = (before.bottom - line.baseline) / line.size > widest * leading
        if is_apart and not (LABEL.match(text) and LABEL.match(before.text) and not before.is_full):
            return _Break.PARAGRAPH
    if line.is_fixed_width and before.is_fixed_width:
        return _Break.LINE
    if LABEL.match(text) and LABEL.match(before.text):
        return _Break.LINE
    if runs_on:
        return _Break.WRAP
    is_in_same_column = abs(line.left - before.left) < _NARROWEST_COLUMN * line.size
    is_indented = is_in_same_column and line.left - before.left > _SMALLEST_INDENT * line.size
    if before.is_full:
        return _Break.PARAGRAPH if is_indented and not _MARKER.match(before.text) else _Break.WRAP
    was_wrapped = paragraph[-1][0] is _Break.WRAP
    ends_prose = (is_finished or is_indented) if was_wrapped else (is_finished and is_indented)
    return _Break.PARAGRAPH if ends_prose or _starts_anew(before, line) else _Break.LINE


def _starts_anew(before: PrintedLine, line: PrintedLine) -> bool:
    """Whether a line is at the top of another page or column."""
    return line.page != before.page or line.baseline > before.bottom


def _kind_of(paragraph: _Paragraph, body_size: float, follows_a_row: bool) -> BlockKind:
    first = paragraph[0][1]
    if first.is_row:
        return BlockKind.ROW if follows_a_row else BlockKind.HEADER_ROW
    if len(paragraph) <= _MOST_HEADING_LINES and not first.is_aside and not _BULLET.match(first.text):
        text = " ".join(line.text for _, line in paragraph)
        is_large = first.size >= _SMALLEST_HEADING_TYPE * body_size
        if (is_large and text[-1] not in ".,;") or (first.is_bold and len(paragraph) == 1 and is_title(text)):
            return BlockKind.HEADING
    if _MARKER.match(first.text):
        return BlockKind.ITEM
    return BlockKind.PREFORMATTED if all(line.is_fixed_width for _, line in paragraph) else BlockKind.PARAGRAPH


def _block(paragraph: _Paragraph, kind: BlockKind, joiner: LineJoiner) -> Block:
    texts = ["\t".join(_unwrapped(cell, joiner) for cell in line.cells) for _, line in paragraph]
    if kind is BlockKind.ITEM and (bullet := _BULLET.match(texts[0])):
        texts[0] = f"- {texts[0][bullet.end() :]}"
    for index, (line_break, _) in enumerate(paragraph[1:]):
        is_wrapped = line_break is _Break.WRAP or kind is BlockKind.HEADING
        texts[index] = joiner.ending(texts[index], texts[index + 1]) if is_wrapped else f"{texts[index]}\n"
    marks: list[tuple[int, int]] = []
    for offset, (_, line) in zip(itertools.accumulate(map(len, texts), initial=0), paragraph, strict=False):
        if not marks or marks[-1][1] != line.page:
            marks.append((offset, line.page))
    return Block(kind, "".join(texts), tuple(marks))


def _unwrapped(cell: str, joiner: LineJoiner) -> str:
    lines = cell.split("\n")
    return "".join(itertools.starmap(joiner.ending, itertools.pairwise(lines))) + lines[-1]
