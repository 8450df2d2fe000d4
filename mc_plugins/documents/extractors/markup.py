"""From elements to blocks. HTML, Markdown and Word files are all told to one writer, in HTML's tags."""

import dataclasses
import re
from collections import Counter
from collections.abc import Mapping

from mc_plugins.documents.extractors.base import Block, BlockKind
from mc_plugins.documents.extractors.plain import line_marks
from mc_plugins.documents.extractors.tables import Table


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSEEN = _tags(
    "annotation datalist del iframe nav noembed noframes noscript rp script select style svg template title"
)
_HEADINGS = _tags("h1 h2 h3 h4 h5 h6")
_LISTS = _tags("ul ol menu dir")
_CELLS = _tags("td th")
_EMPTY = _tags("area base br col embed hr img input link meta param source track wbr")
_BLOCKS = (
    _HEADINGS
    | _LISTS
    | _CELLS
    | _tags("address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption")
    | _tags("figure footer form header hr legend li main p pre section summary table textarea tr")
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SEPARATORS_BY_STRENGTH = ("", " ", "\t", "\n")
_LINK_TO_A_HEADING = " ¶"

Attributes = Mapping[str, str | None]


@dataclasses.dataclass
class _List:
    """`number` is that of the next item, or None where items have bullets."""

    number: int | None


class BlockWriter:
    """Takes the starts and ends of elements, and the text between them. Tags need not be balanced."""

    def __init__(self) -> None:
        self._open: list[str] = []
        self._depths: Counter[str] = Counter()
        self._hidden_from: int | None = None
        self._lists: list[_List] = []
        self._tables: list[Table] = []
        # The document's blocks, then those of each open cell.
        self._outputs: list[list[Block]] = [[]]
        self._marker = ""
        self._pieces: list[tuple[str, int]] = []
        self._separator = ""

    def start(self, tag: str, attributes: Attributes | None = None) -> None:
        attributes = attributes or {}
        if self._hidden_from is None and _is_hidden(tag, attributes):
            if tag in _EMPTY:
                return
            self._hidden_from = len(self._open)
        if self._hidden_from is None:
            self._begin(tag, attributes)
        if tag not in _EMPTY:
            self._open.append(tag)
            self._depths[tag] += 1

    def end(self, tag: str) -> None:
        """Also ends whatever was left open inside the element."""
        while self._depths[tag]:
            innermost = self._open[-1]
            if self._hidden_from is None:
                self._complete(innermost)
            self._open.pop()
            self._depths[innermost] -= 1
            if self._hidden_from == len(self._open):
                self._hidden_from = None
            if innermost == tag:
                break

    def write(self, text: str, line: int) -> None:
        """Adds text that starts on a line of the source."""
        if self._hidden_from is not None:
            return
        if self._depths["pre"]:
            self._pieces.append((text, line))
            return
        for number, part in enumerate(text.split("\n"), start=line):
            if number > line or part[:1].isspace():
                self.separate(" ")
            if words := " ".join(part.split()):
                if self._pieces and self._separator:
                    self._pieces.append((self._separator, self._pieces[-1][1]))
                self._pieces.append((words, number))
                self._separator = " " if part[-1].isspace() else ""

    def separate(self, separator: str) -> None:
        """Asks for a space, a tab or a line break before any further text of this block."""
        if self._hidden_from is None:
            self._separator = max(self._separator, separator, key=_SEPARATORS_BY_STRENGTH.index)

    def mark_item(self, marker: str) -> None:
        """Makes the next block a list item, or a numbered heading."""
        self._marker = marker

    def finish(self) -> list[Block]:
        while self._open:
            self.end(self._open[-1])
        self._flush()
        return self._outputs[0]

    def _begin(self, tag: str, attributes: Attributes) -> None:
        if tag == "br":
            self._break_line()
        elif tag in _BLOCKS:
            self._flush()
        if tag in _LISTS:
            self._lists.append(_List(_whole_number(attributes, "start", 1) if tag == "ol" else None))
        elif tag == "li":
            self.mark_item(self._next_marker(attributes))
        elif tag == "table":
            self._tables.append(Table())
        elif tag in _CELLS and self._tables:
            self._tables[-1].start_cell(
                _whole_number(attributes, "colspan", 1), _whole_number(attributes, "rowspan", 1)
            )
            self._outputs.append([])

    def _complete(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._flush()
        if tag in _LISTS:
            self._lists.pop()
        elif tag == "li":
            self._marker = ""
        elif tag in _CELLS and self._tables:
            self._tables[-1].fill_cell(self._outputs.pop())
        elif tag in ("tr", "table") and self._tables:
            self._outputs[-1] += self._tables[-1].end_row()
            if tag == "table":
                self._tables.pop()

    def _break_line(self) -> None:
        if self._depths["pre"] and self._pieces:
            self._pieces.append(("\n", self._pieces[-1][1]))
        elif self._separator == "\n":  # Two breaks are an old way to end a paragraph.
            self._flush()
        else:
            self.separate("\n")

    def _next_marker(self, attributes: Attributes) -> str:
        if not self._lists or self._lists[-1].number is None:
            return "-"
        number = _whole_number(attributes, "value", self._lists[-1].number)
        self._lists[-1].number = number + 1
        return f"{number}."

    def _flush(self) -> None:
        pieces, self._pieces, self._separator = self._pieces, [], ""
        if not any(text.strip() for text, _ in pieces):
            return
        if self._depths["pre"]:
            self._outputs[-1].append(preformatted("".join(text for text, _ in pieces), pieces[0][1]))
            return
        kind = BlockKind.PARAGRAPH
        if self._marker:
            pieces.insert(0, (f"{self._marker} ", pieces[0][1]))
            kind, self._marker = BlockKind.ITEM, ""
        marks: list[tuple[int, int]] = []
        offset = 0
        for text, line in pieces:
            if not marks or marks[-1][1] != line:
                marks.append((offset, line))
            offset += len(text)
        text = "".join(text for text, _ in pieces)
        if any(self._depths[tag] for tag in _HEADINGS):
            kind, text = BlockKind.HEADING, re.sub(r"\s", " ", text).rstrip(_LINK_TO_A_HEADING)
        if text:
            self._outputs[-1].append(Block(kind, text, tuple(mark for mark in marks if mark[0] < len(text))))


def preformatted(text: str, line: int) -> Block:
    """Keeps the space inside the text, but not the empty lines around it."""
    start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    kept = text[start:].rstrip()
    return Block(BlockKind.PREFORMATTED, kept, line_marks(kept.split("\n"), line + text.count("\n", 0, start)))


def _is_hidden(tag: str, attributes: Attributes) -> bool:
    if tag in _UNSEEN:
        return True
    if tag in ("html", "body"):  # A page may hide itself until its scripts have run.
        return False
    is_marked = "hidden" in attributes and attributes["hidden"] != "until-found"
    return is_marked or _HIDING_STYLE.search(attributes.get("style") or "") is not None


def _whole_number(attributes: Attributes, key: str, default: int) -> int:
    digits = re.fullmatch(r"\s*([0-9]{1,9})\s*", str(attributes.get(key)))
    return int(digits[1]) if digits else default
