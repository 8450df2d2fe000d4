"""What PDFium knows of one page: its words with their places and type, and the values of its fields."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from mc_plugins.documents.extractors.page_lines import Field, PrintedLine, Word, lines_from

# PDFium gives one of these for a hyphen at the end of a line.
_HYPHEN_AT_THE_END = "\x02\ufffe"
_WORD = re.compile(rf"[^\s\0{_HYPHEN_AT_THE_END}]+[{_HYPHEN_AT_THE_END}]?")
# Dots that lead to a value, and lines to write on, only fill a gap.
_FILLER = re.compile(r"\.(?: ?\.){4,}+|_{4,}+")
# Word's bullets come from a symbol font, and have private code points.
_PLAIN_SIGNS = {
    **dict.fromkeys(range(0x20)),
    **dict.fromkeys(map(ord, _HYPHEN_AT_THE_END), "-"),
    **dict.fromkeys(map(ord, "\uf0b7\uf0a7\uf0d8\uf0fc\uf076"), "•"),
    **{ord(ligature): letters for ligature, letters in zip("ﬀﬁﬂﬃﬄ", ("ff", "fi", "fl", "ffi", "ffl"), strict=True)},
}
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi|[a-z]bx", re.IGNORECASE)
_FIXED_WIDTH_FONT = re.compile(rb"mono(?!type)|courier|consol|nimbusmon|[a-z]tt\d", re.IGNORECASE)
_LONGEST_FONT_NAME = 256
_SAMPLED_CHARACTERS = 25
# In radians. Italics that are made by slanting upright type stay within it.
_MOST_SLANT = 0.5


def read_page(raw: Any, document: Any, page: Any, text_page: Any, number: int) -> list[PrintedLine]:
    """`raw` is PDFium's own interface, which is several times quicker than its wrapper for so many calls."""
    characters = _Characters(raw, text_page)
    words, slanted = [], []
    for match in _WORD.finditer(_FILLER.sub(lambda filler: " " * len(filler[0]), characters.text)):
        if text := _plain(match[0]):
            if characters.is_upright(match.start()):
                words.append(characters.word(text, match.start(), match.end() - 1))
            else:
                slanted.append(text)
    fields = list(_fields(raw, document.formenv, page)) if document.formenv else []
    lines = lines_from(words, fields, number)
    if slanted:  # A watermark, a stamp in the margin, or the label of an axis.
        lines.append(PrintedLine.aside(" ".join(slanted), number))
    return lines


def _plain(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    # Joins the two halves of a character that takes more than 16 bits.
    return word.translate(_PLAIN_SIGNS).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


class _Characters:
    """A page's characters, in coordinates that are turned so that most of its text runs from left to right."""

    def __init__(self, raw: Any, text_page: Any) -> None:
        self._raw, self._page = raw, text_page.raw
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(_LONGEST_FONT_NAME)
        count = text_page.count_chars()
        self.text: str = text_page.get_text_range() if count else ""
        if len(self.text) != count:  # Then its offsets are not those of the characters.
            codes = (raw.FPDFText_GetUnicode(self._page, index) for index in range(count))
            self.text = "".join(chr(code) if code < 0x110000 else " " for code in codes)
        visible = [index for index, character in enumerate(self.text) if not character.isspace()]
        sample = visible[:: len(visible) // _SAMPLED_CHARACTERS + 1]
        quarter_turns = Counter(round(self._direction(index) / (math.pi / 2)) % 4 for index in sample)
        self._angle = max(quarter_turns, key=quarter_turns.__getitem__, default=0) * math.pi / 2
        self._cos, self._sin = round(math.cos(self._angle)), round(math.sin(self._angle))

    def is_upright(self, index: int) -> bool:
        return abs(math.remainder(self._direction(index) - self._angle, math.tau)) < _MOST_SLANT

    def word(self, text: str, first: int, last: int) -> Word:
        raw, page, matrix = self._raw, self._page, self._matrix
        raw.FPDFText_GetMatrix(page, first, matrix)
        size = abs(raw.FPDFText_GetFontSize(page, first)) * math.hypot(matrix.c, matrix.d)
        raw.FPDFText_GetCharOrigin(page, first, self._x, self._y)
        baseline = self._y.value * self._cos - self._x.value * self._sin
        self._font.value = b""
        raw.FPDFText_GetFontInfo(page, first, self._font, _LONGEST_FONT_NAME, None)
        is_bold, is_fixed_width = (bool(kind.search(self._font.value)) for kind in (_BOLD_FONT, _FIXED_WIDTH_FONT))
        edges = (*self._edges(first), *self._edges(last))
        return Word(text, min(edges), max(edges), baseline, max(size, 1), is_bold, is_fixed_width)

    def _direction(self, index: int) -> float:
        self._raw.FPDFText_GetMatrix(self._page, index, self._matrix)
        angle = math.atan2(self._matrix.b, self._matrix.a)
        return angle if math.isfinite(angle) else 0

    def _edges(self, index: int) -> tuple[float, float]:
        box = self._box
        self._raw.FPDFText_GetLooseCharBox(self._page, index, box)
        return box.left * self._cos + box.bottom * self._sin, box.right * self._cos + box.top * self._sin


def _fields(raw: Any, form: Any, page: Any) -> Iterator[Field]:
    boxes = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
    texts = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        widget = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
            is_filled = kind in texts or (kind in boxes and raw.FPDFAnnot_IsChecked(form, widget))
            is_hidden = raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN
            if is_filled and not is_hidden and (value := _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)):
                label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
                label = label or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
                box = raw.FS_RECTF()
                raw.FPDFAnnot_GetRect(widget, box)
                # A box may stand on either side of its words, so it goes by its own name.
                yield Field(label, value, box.left, box.bottom, box.top, may_follow_a_label=kind in texts)
        finally:
            raw.FPDFPage_CloseAnnot(widget)


def _string(getter: Any, form: Any, widget: Any) -> str:
    size = getter(form, widget, None, 0)
    buffer = (ctypes.c_ushort * (size // 2 + 1))()
    getter(form, widget, buffer, size)
    return " ".join(bytes(buffer).decode("utf-16-le", "ignore").replace("\0", "").split())
