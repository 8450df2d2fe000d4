"""From a document's blocks to the passages that are retrieved and read."""

import bisect
import dataclasses
import math
import operator
import re
from collections.abc import Iterable, Iterator

from mc_plugins.data.text.sentences import SENTENCE_END
from mc_plugins.documents.extractors.base import Block, BlockKind, Marks, Unit

FEWEST_WORDS, USUAL_WORDS, MOST_WORDS = 60, 200, 300
# Short sections share a passage until it has this many words, so that a form with headings stays together.
_ENOUGH_WORDS_FOR_A_SECTION = 120
# Text without spaces, such as Chinese, is measured by its length.
_MOST_CHARACTERS_A_WORD = 10
_LONGEST_HEADING = 300

_LINE_END = re.compile(r"\n")
_END_OF_A_MEANT_LINE = re.compile(r"[.!?]\n|\n(?=[ \t]*+[-*•\d])")
_SPACE = re.compile(r"\s")
_ROWS = (BlockKind.HEADER_ROW, BlockKind.ROW)
_OFFSET = operator.itemgetter(0)


@dataclasses.dataclass(frozen=True, slots=True)
class Passage:
    """`marks` pairs an offset in the text with the page or line from there on.

    `heading` is the nearest heading above the passage's first paragraph. The text may start with it.
    """

    text: str
    unit: Unit
    marks: Marks
    heading: str = ""

    def number_at(self, offset: int) -> int:
        """The page or line of a character of the text."""
        return self.marks[_mark_index(self.marks, offset)][1]


@dataclasses.dataclass(slots=True)
class _Stretch:
    """Blocks that go into one passage. `is_whole` if they hold a paragraph that is long enough to be one."""

    blocks: list[Block]
    words: int
    is_whole: bool = False
    heading: str = ""

    def extend(self, other: "_Stretch") -> None:
        self.blocks += other.blocks
        self.words += other.words
        self.is_whole |= other.is_whole

    @property
    def opens_section(self) -> bool:
        return self.blocks[0].kind is BlockKind.HEADING


def passages_of(blocks: Iterable[Block], unit: Unit) -> list[Passage]:
    stretches = _without_scraps(_short_ones_joined(_under_headings(_paragraphs(blocks))))
    return [_passage(stretch, unit) for stretch in stretches]


def _size(text: str) -> int:
    return max(len(text.split()), len(text) // _MOST_CHARACTERS_A_WORD)


def _mark_index(marks: Marks, offset: int) -> int:
    return max(bisect.bisect_right(marks, offset, key=_OFFSET) - 1, 0)


def _continues(before: Block, block: Block) -> bool:
    """Whether two blocks are lines of one list or table."""
    if block.kind is BlockKind.ROW:
        return before.kind in _ROWS
    return block.kind is BlockKind.ITEM and before.kind is BlockKind.ITEM


def _paragraphs(blocks: Iterable[Block]) -> Iterator[_Stretch]:
    """Each heading, paragraph, list and table, in pieces if it is too long."""
    lines: list[Block] = []
    for block in blocks:
        if not block.text or block.text.isspace():
            continue
        if lines and not _continues(lines[-1], block):
            yield from _list_or_table(lines)
            lines = []
        if block.kind is BlockKind.ITEM or block.kind in _ROWS:
            lines.append(block)
            continue
        if block.kind is BlockKind.HEADING and len(block.text) > _LONGEST_HEADING:
            block = block._replace(kind=BlockKind.PARAGRAPH)
        for piece, words in _pieces(block):
            yield _Stretch([piece], words, is_whole=words >= FEWEST_WORDS and block.kind is BlockKind.PARAGRAPH)
    if lines:
        yield from _list_or_table(lines)


def _list_or_table(lines: list[Block]) -> Iterator[_Stretch]:
    pieces = [piece for line in lines for piece in _pieces(line)]
    total = sum(words for _, words in pieces)
    if total <= MOST_WORDS:
        yield _Stretch(lines, total)
        return
    first, first_words = pieces[0]
    header = [first._replace(gap=None)] if first.kind is BlockKind.HEADER_ROW and first_words < FEWEST_WORDS else []
    share = total / math.ceil(total / USUAL_WORDS)
    stretch = _Stretch([first], first_words, is_whole=True)
    for piece, words in pieces[1:]:
        is_full = stretch.words >= share or stretch.words + words > MOST_WORDS
        if is_full and len(stretch.blocks) > len(header):
            yield stretch
            stretch = _Stretch([*header], first_words if header else 0, is_whole=True)
        stretch.blocks.append(piece)
        stretch.words += words
    yield stretch


def _pieces(block: Block) -> list[tuple[Block, int]]:
    """A block with its size, or else its parts of about equal length with theirs."""
    words = _size(block.text)
    if words <= MOST_WORDS:
        return [(block, words)]
    text, count = block.text, math.ceil(words / USUAL_WORDS)
    length = len(text) // count
    places = (_LINE_END,) if block.kind is BlockKind.PREFORMATTED else (_END_OF_A_MEANT_LINE, SENTENCE_END, _LINE_END)
    cuts = [_cut_near(text, index * length, length // 4, places) for index in range(1, count)]
    pieces, gap = [], block.gap
    for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
        if own := text[start:end].rstrip():
            first, last = _mark_index(block.marks, start), _mark_index(block.marks, start + len(own) - 1)
            marks = tuple([(max(offset - start, 0), number) for offset, number in block.marks[first : last + 1]])
            pieces.append((Block(block.kind, own, marks, gap), words // count))
            gap = text[start + len(own) : end]
    return pieces


def _cut_near(text: str, offset: int, reach: int, places: tuple[re.Pattern[str], ...]) -> int:
    """The best kind of place that is within reach."""
    for place in (*places, _SPACE):
        if found := place.search(text, offset, offset + reach) or place.search(text, offset - reach, offset):
            return found.end()
    return offset


def _under_headings(stretches: Iterable[_Stretch]) -> Iterator[_Stretch]:
    """Joins headings to what they stand above, and tells each stretch the nearest."""
    heading = ""
    waiting: _Stretch | None = None
    for stretch in stretches:
        is_heading = stretch.opens_section
        if is_heading:
            heading = _title_of(stretch.blocks[0].text)
        if waiting:
            waiting.extend(stretch)
            stretch = waiting
        stretch.heading = heading
        waiting = stretch if is_heading and stretch.words < FEWEST_WORDS else None
        if waiting is None:
            yield stretch
    if waiting:
        yield waiting


def _title_of(text: str) -> str:
    """A heading of plain text, without the signs that mark or underline it."""
    line = next((line for line in text.split("\n") if any(map(str.isalnum, line))), "")
    return line.lstrip("#= \t").rstrip("= \t")


def _short_ones_joined(stretches: Iterable[_Stretch]) -> Iterator[_Stretch]:
    current: _Stretch | None = None
    for stretch in stretches:
        if current and _belong_together(current, stretch):
            current.extend(stretch)
            continue
        if current:
            yield current
        current = stretch
    if current:
        yield current


def _belong_together(first: _Stretch, second: _Stretch) -> bool:
    if first.is_whole or second.is_whole or first.words + second.words > USUAL_WORDS:
        return False
    return not second.opens_section or first.words < _ENOUGH_WORDS_FOR_A_SECTION


def _without_scraps(stretches: Iterable[_Stretch]) -> list[_Stretch]:
    """Joins what is too short to what it leads into, or else to what it follows."""
    kept: list[_Stretch] = []
    waiting = list(stretches)
    for index, stretch in enumerate(waiting):
        if stretch.words >= FEWEST_WORDS:
            kept.append(stretch)
            continue
        after = waiting[index + 1] if index + 1 < len(waiting) else None
        fits_before = bool(kept) and kept[-1].words + stretch.words <= MOST_WORDS
        fits_after = after is not None and after.words + stretch.words <= MOST_WORDS
        if after and fits_after and (not fits_before or _leads_into(stretch, after)):
            stretch.extend(after)
            waiting[index + 1] = stretch
        elif fits_before:
            kept[-1].extend(stretch)
        else:
            kept.append(stretch)
    return kept


def _leads_into(stretch: _Stretch, after: _Stretch) -> bool:
    last = stretch.blocks[-1]
    is_unfinished = last.kind is BlockKind.PARAGRAPH and (last.text[-1] == ":" or last.text[-1].isalpha())
    return not after.opens_section and (stretch.opens_section or is_unfinished)


def _passage(stretch: _Stretch, unit: Unit) -> Passage:
    before, *others = stretch.blocks
    if not others:
        return Passage(before.text, unit, before.marks, stretch.heading)
    text, marks = before.text, list(before.marks)
    for block in others:
        if block.gap is not None:
            text += block.gap
        else:
            text += "\n" if _continues(before, block) else "\n\n"
        marks += [(len(text) + offset, number) for offset, number in block.marks if offset or number != marks[-1][1]]
        text += block.text
        before = block
    return Passage(text, unit, tuple(marks), stretch.heading)
