"""What a Word file's styles and lists make of a paragraph: a heading, or an item with its number."""

import re
import string
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_HEADING_STYLE = re.compile(r"heading \d|title", re.IGNORECASE)
_OUTLINE_LEVEL_OF_BODY_TEXT = "9"
_LONGEST_CHAIN_OF_STYLES, _LONGEST_MARKER = 20, 60
_ROMAN_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
_ROMAN_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def value_of(element: Any, *path: str) -> str | None:
    """The `w:val` of a descendant. One that is present without a value gives an empty string."""
    for tag in path:
        if element is not None:
            element = next(element.iterchildren(W + tag), None)
    return None if element is None else element.get(W + "val", "")


def is_on(element: Any, *path: str) -> bool:
    return value_of(element, *path) not in (None, "0", "false", "off")


def _by_id(root: Any, tag: str, key: str) -> dict[str | None, Any]:
    return {} if root is None else {element.get(W + key): element for element in root.iterchildren(W + tag)}


class Styles:
    """Ask for the markers of paragraphs in their order, since each counts."""

    def __init__(self, styles: Any, numbering: Any) -> None:
        self._styles = _by_id(styles, "style", "styleId")
        self._lists = _by_id(numbering, "num", "numId")
        self._definitions = _by_id(numbering, "abstractNum", "abstractNumId")
        self._counts: dict[str | None, dict[int, int]] = {}
        self._started: set[tuple[str | None, int]] = set()

    def is_heading(self, paragraph: Any) -> bool:
        level = self._inherited(paragraph, "pPr", "outlineLvl")
        if level is not None:
            return level != _OUTLINE_LEVEL_OF_BODY_TEXT
        return _HEADING_STYLE.fullmatch(self._inherited(paragraph, "name") or "") is not None

    def marker(self, paragraph: Any) -> str:
        """A dash for a bullet, a number as Word shows it, or nothing outside a list."""
        list_id = self._inherited(paragraph, "pPr", "numPr", "numId")
        definition = value_of(self._lists.get(list_id), "abstractNumId")
        levels = _by_id(self._definitions.get(definition), "lvl", "ilvl")
        depth = int(self._inherited(paragraph, "pPr", "numPr", "ilvl") or 0)
        if str(depth) not in levels:
            return ""
        if value_of(levels[str(depth)], "numFmt") == "bullet":
            return "-"
        counts = self._count(list_id, definition, levels, depth)

        def number(placeholder: re.Match[str]) -> str:
            own_depth = int(placeholder[1]) - 1
            level = levels.get(str(own_depth))
            return _spelled(counts.get(own_depth, _start_of(level)), value_of(level, "numFmt") or "decimal")

        pattern = value_of(levels[str(depth)], "lvlText") or ""
        return re.sub(r"%(\d)", number, pattern[:_LONGEST_MARKER]).strip()

    def _count(
        self, list_id: str | None, definition: str | None, levels: dict[str | None, Any], depth: int
    ) -> dict[int, int]:
        """Lists with one definition count on from each other, unless one sets a new start."""
        counts = {level: count for level, count in self._counts.get(definition, {}).items() if level <= depth}
        new_start = value_of(_by_id(self._lists[list_id], "lvlOverride", "ilvl").get(str(depth)), "startOverride")
        if new_start and (list_id, depth) not in self._started:
            counts[depth] = int(new_start)
        else:
            counts[depth] = counts[depth] + 1 if depth in counts else _start_of(levels[str(depth)])
        self._started.add((list_id, depth))
        self._counts[definition] = counts
        return counts

    def _inherited(self, paragraph: Any, *path: str) -> str | None:
        owner, parent = paragraph, value_of(paragraph, "pPr", "pStyle")
        for _ in range(_LONGEST_CHAIN_OF_STYLES):
            value = value_of(owner, *path)
            if value is not None or parent not in self._styles:
                return value
            owner = self._styles[parent]
            parent = value_of(owner, "basedOn")
        return None


def _start_of(level: Any) -> int:
    return int(value_of(level, "start") or 1)


def _spelled(number: int, number_format: str) -> str:
    if number_format == "none":
        return ""
    if number_format.endswith("Letter") and 1 <= number <= len(string.ascii_lowercase):
        text = string.ascii_lowercase[number - 1]
    elif number_format.endswith("Roman") and 1 <= number < 100:
        text = _ROMAN_TENS[number // 10] + _ROMAN_ONES[number % 10]
    else:
        text = f"{number:02}" if number_format == "decimalZero" else str(number)
    return text.upper() if number_format.startswith("upper") else text
