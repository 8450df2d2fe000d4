"""Word files. python-docx opens the package; its paragraphs leave out text boxes and controls, so the XML is walked."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

from overrides import override

from mc_plugins.documents.extractors.base import Block, Extractor
from mc_plugins.documents.extractors.decoding import OLD_OFFICE_MAGIC
from mc_plugins.documents.extractors.markup import BlockWriter
from mc_plugins.documents.extractors.page_margins import is_page_number
from mc_plugins.documents.extractors.plain import is_title
from mc_plugins.documents.extractors.word_styles import Styles, W, is_on, value_of
from mc_plugins.errors import DataError, first_line, import_extra
from mc_plugins.sources.limits import DOCUMENT_UNPACKED_SIZE
from mc_plugins.sources.text_files import ZIP_MAGIC

_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
# A fallback repeats a text box for older programs.
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_UNREAD = {_FALLBACK, *(W + tag for tag in ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"))}
_SEPARATORS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n"}
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, ValueError, RuntimeError, AttributeError)


@Extractor.register("word")
class WordExtractor(Extractor):
    """Word's `.docx`, with tracked changes accepted. A paragraph counts as a line. Needs the `documents` extra."""

    suffixes = (".docx",)

    @override
    def blocks(self, data: bytes, name: str, encoding: str | None) -> list[Block]:
        if data.startswith(OLD_OFFICE_MAGIC):
            if _ENCRYPTED in data:
                raise DataError(f"{name} is encrypted; save a copy with no password")
            raise DataError(f"{name} is an old .doc file under a new name; save it as .docx or PDF")
        if not data.startswith(ZIP_MAGIC):
            raise DataError(f"{name} is not a Word file, although its name ends in .docx")
        try:
            members = zipfile.ZipFile(io.BytesIO(data)).infolist()
            DOCUMENT_UNPACKED_SIZE.check(sum(member.file_size for member in members), name)
            package = import_extra("docx.package", "documents").Package.open(io.BytesIO(data))
            return _blocks_of(package.main_document_part, name)
        except _DAMAGE as error:
            raise DataError(f"{name} is damaged, or is not a Word file ({first_line(error)})") from error


def _blocks_of(part: Any, name: str) -> list[Block]:
    """Headers come first and count as line 1. Notes and footers follow the body, and count on from it."""
    body = _root_of(part).find(W + "body")
    if body is None:
        raise DataError(f"{name} is another kind of Office file than Word's .docx; save it as .docx or PDF")
    styles = Styles(next(_related(part, "styles"), None), next(_related(part, "numbering"), None))
    headers = _Walk(styles, step=0, line=1).through(*_related(part, "header"))
    main = _Walk(styles)
    text = main.through(body, *_related(part, "footnotes"), *_related(part, "endnotes"))
    footers = _Walk(styles, step=0, line=main.line + 1).through(*_related(part, "footer"))
    return [*_each_once(headers), *text, *_each_once(footers)]


def _related(part: Any, kind: str) -> Iterator[Any]:
    for relation in part.rels.values():
        if relation.reltype.endswith(f"/{kind}") and not relation.is_external:
            yield _root_of(relation.target_part)


def _root_of(part: Any) -> Any:
    return part.element if hasattr(part, "element") else import_extra("docx.oxml", "documents").parse_xml(part.blob)


def _each_once(blocks: list[Block]) -> list[Block]:
    return list({block.text: block for block in blocks if not is_page_number(block.text)}.values())


class _Walk:
    """Tells a writer of the paragraphs and tables in some elements. Each paragraph adds `step` to the line."""

    def __init__(self, styles: Styles, step: int = 1, line: int = 0) -> None:
        self.line = line
        self._styles, self._step = styles, step
        self._writer = BlockWriter()

    def through(self, *roots: Any) -> list[Block]:
        for root in roots:
            self._contents(root)
        return self._writer.finish()

    def _contents(self, parent: Any) -> None:
        for element in _shown(parent, W + "p", W + "tbl"):
            if element.tag == W + "p":
                self._paragraph(element)
            else:
                self._table(element)

    def _paragraph(self, paragraph: Any) -> None:
        self.line += self._step
        parts = list(_shown(paragraph, W + "t", _MATH_TEXT, W + "noBreakHyphen", W + "txbxContent", *_SEPARATORS))
        is_deleted = value_of(paragraph, "pPr", "rPr", "del") is not None and not parts
        tag = "h1" if self._styles.is_heading(paragraph) or _is_bold_title(parts) else "p"
        self._writer.start(tag)
        self._writer.mark_item("" if is_deleted else self._styles.marker(paragraph))
        for part in parts:
            if part.tag in _SEPARATORS:
                self._writer.separate(_SEPARATORS[part.tag])
            elif part.tag == W + "noBreakHyphen":
                self._writer.write("-", self.line)
            elif part.tag != W + "txbxContent":
                self._writer.write((part.text or "").replace("\n", " "), self.line)
        self._writer.end(tag)
        for part in parts:
            if part.tag == W + "txbxContent":
                self._contents(part)

    def _table(self, table: Any) -> None:
        rows = [list(_shown(row, W + "tc")) for row in _shown(table, W + "tr")]
        heights = _heights(rows)
        self._writer.start("table")
        for cells in rows:
            self._writer.start("tr")
            for cell in cells:
                if cell not in heights:
                    self.line += self._step  # The rest of a merged cell holds an empty paragraph.
                    continue
                self._writer.start("td", {"colspan": value_of(cell, "tcPr", "gridSpan"), "rowspan": str(heights[cell])})
                self._contents(cell)
                self._writer.end("td")
            self._writer.end("tr")
        self._writer.end("table")


def _heights(rows: list[list[Any]]) -> dict[Any, int]:
    """How many rows each cell covers. A cell that only continues the one above is left out."""
    heights: dict[Any, int] = {}
    tops: dict[int, Any] = {}
    for cells in rows:
        column = 0
        for cell in cells:
            if value_of(cell, "tcPr", "vMerge") in ("", "continue") and column in tops:
                heights[tops[column]] += 1
            else:
                tops[column], heights[cell] = cell, 1
            column += int(value_of(cell, "tcPr", "gridSpan") or 1)
    return heights


def _shown(parent: Any, *tags: str) -> Iterator[Any]:
    """The outermost descendants with these tags, through links, insertions and content controls."""
    for child in parent:
        if _is_unread(child):
            continue
        if child.tag in tags:
            yield child
        elif len(child):
            yield from _shown(child, *tags)


def _is_unread(element: Any) -> bool:
    tag = element.tag
    if tag == W + "r":
        return is_on(element, "rPr", "vanish")
    if tag == W + "tr":
        return value_of(element, "trPr", "del") is not None
    if tag == W + "sdt":  # An unfilled control shows a prompt, such as "Click here to enter text".
        return is_on(element, "sdtPr", "showingPlcHdr")
    return tag in _UNREAD


def _is_bold_title(parts: list[Any]) -> bool:
    """Many writers make a heading with bold type rather than with a style."""
    texts = [part for part in parts if part.tag == W + "t" and part.text]
    is_bold = all(is_on(part.getparent(), "rPr", "b") for part in texts)
    return is_bold and len(texts) == len(parts) and is_title("".join(part.text for part in texts).strip())
