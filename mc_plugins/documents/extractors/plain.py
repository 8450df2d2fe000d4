"""Plain text. Its blocks and their gaps are slices of it, so a passage is the user's own text."""

import itertools
import re
from collections.abc import Iterator

from overrides import override

from mc_plugins.data.text.layout import Kind, lines_of
from mc_plugins.documents.extractors.base import Block, BlockKind, Extractor, Marks
from mc_plugins.documents.extractors.decoding import decoded

_BLANK_LINES = re.compile(r"(\n(?:[^\S\n]*+\n)++)")
_MAY_BE_A_TITLE = re.compile(r"(?:[^\w\n]++\n)? *+[^\sa-z]\S*+(?: ++\S++){0,15}+(?<![.,;!]) *+(?:\n[^\w\n]++)?")
# No one wraps lines this long, so each is a paragraph.
_SHORTEST_UNWRAPPED_LINE = 160
_LONGEST_TITLE = _LONGEST_GAP = 200
# A shorter table is never cut, so its rows need not be told apart.
_SHORTEST_LONG_TABLE = 600
_LINES_THAT_SHOW_A_TABLE, _CHARACTERS_THAT_SHOW_A_TABLE = 5, 2000


@Extractor.register("plain")
class PlainExtractor(Extractor):
    """Plain text, kept as it is: `.txt`, `.text`, and files without a suffix."""

    suffixes = ("", ".txt", ".text")

    @override
    def blocks(self, data: bytes, name: str, encoding: str | None) -> Iterator[Block]:
        return plain_blocks(decoded(data, name, encoding))


def plain_blocks(text: str) -> Iterator[Block]:
    # Two more line breaks make blank lines at the start a gap like any other.
    parts = _BLANK_LINES.split(f"\n\n{text.rstrip()}")
    number = -1
    for blank_lines, paragraph in zip(parts[1::2], parts[2::2], strict=True):
        number += blank_lines.count("\n")
        gap = blank_lines if len(blank_lines) <= _LONGEST_GAP else "\n\n"
        if "\n" not in paragraph:
            yield Block(_kind_of(paragraph), paragraph, ((0, number),), gap)
            continue
        lines = paragraph.split("\n")
        for kind, run in _runs(lines, len(paragraph)):
            own = "\n".join(run)
            yield Block(kind or _kind_of(own), own, line_marks(run, number), gap)
            number, gap = number + len(run), "\n"
        number -= 1


def line_marks(lines: list[str], first_number: int) -> Marks:
    starts = itertools.accumulate([len(line) + 1 for line in lines[:-1]], initial=0)
    return tuple(zip(starts, itertools.count(first_number)))


def is_title(text: str) -> bool:
    """Whether a paragraph would be a heading above another. It may be underlined."""
    if len(text) > _LONGEST_TITLE or not _MAY_BE_A_TITLE.fullmatch(text):  # Far quicker than finding its layout.
        return False
    kinds = [line.kind for line in lines_of(f"{text}\n\nText.")[:-1]]
    return [kind for kind in kinds if kind != Kind.RULE] == [Kind.HEADING]


def _kind_of(text: str) -> BlockKind:
    return BlockKind.HEADING if is_title(text) else BlockKind.PARAGRAPH


def _runs(lines: list[str], length: int) -> Iterator[tuple[BlockKind | None, list[str]]]:
    """The lines of each block between two blank lines, with its kind if it is a row."""
    header = _header_index(lines) if length >= _SHORTEST_LONG_TABLE else None
    if header is not None:
        if header:
            yield None, lines[:header]
        yield BlockKind.HEADER_ROW, [lines[header]]
        yield from ((BlockKind.ROW, [line]) for line in lines[header + 1 :])
    elif max(map(len, lines)) < _SHORTEST_UNWRAPPED_LINE:
        yield None, lines
    else:
        for are_long, run in itertools.groupby(lines, lambda line: len(line) >= _SHORTEST_UNWRAPPED_LINE):
            if are_long:
                yield from ((None, [line]) for line in run)
            else:
                yield None, list(run)


def _header_index(lines: list[str]) -> int | None:
    """Which line is the header, if the lines start as a table does."""
    first_lines = lines[:_LINES_THAT_SHOW_A_TABLE]
    last = first_lines[-1].strip()
    if "\t" not in last and "|" not in last and "  " not in last:
        return None
    head = "\n".join(first_lines)[:_CHARACTERS_THAT_SHOW_A_TABLE]
    layout = lines_of(head)
    if not layout or layout[-1].kind not in (Kind.ROW, Kind.RULE):
        return None
    return next((head.count("\n", 0, line.start) for line in layout if line.kind == Kind.HEADER), None)
