"""What a cell or a JSON field holds, however the program that saved it wrote that down."""

import ast
import datetime
import json
import math
import re
import warnings
from decimal import Decimal
from typing import Any, Self

from mc_plugins.errors import DataError

_STORED = (int, float, Decimal, datetime.date, datetime.time, datetime.timedelta)
_STARTS_A_LITERAL = re.compile(r"""\s*([\[{]|array\(|\(['"])""")
_TRUTH = dict.fromkeys(["true", "yes", "y", "1", "1.0"], True) | dict.fromkeys(["false", "no", "n", "0", "0.0"], False)
_MISSING = ("", "na", "n/a", "nan", "null", "none", "-")
_CONSTANTS = {"true": "True", "false": "False", "null": "None", "nan": "None", "none": "None"}
_LITERAL_PIECE = re.compile(
    r"""\s*(?:
      (?P<dropped>,?\s*dtype=(?:'[^']*'|[\w.]+) | (?:np\.)?(?:array|str_|u?int\d+|float\d+)(?=\())
    | (?P<value>'(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" | -?\d+\.?\d*(?:[eE][+-]?\d+)? | [A-Za-z]+)
    | (?P<sign>[][(){},:])
    )""",
    re.VERBOSE | re.DOTALL,
)


class Typed(str):
    """A number or a date, as plain text. The passage may spell it otherwise, so it keeps its value and cell format."""

    value: Any
    layout: str

    def __new__(cls, value: Any, layout: str = "General") -> Self:
        typed = super().__new__(cls, _plain_spelling(value, layout))
        typed.value, typed.layout = value, layout
        return typed

    def __getnewargs__(self) -> tuple[Any, str]:  # type: ignore[override]
        return self.value, self.layout


class Uncomputed(str):
    """A workbook's formula that has no stored value, as programs other than a spreadsheet leave it."""


def _plain_spelling(value: Any, layout: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return text.zfill(len(layout)) if set(layout) == {"0"} else text  # An id that was typed as 007.


def typed_if_stored(value: Any) -> Any:
    """A number, date or time as `Typed`, and anything else as it is."""
    return Typed(value) if isinstance(value, _STORED) and not isinstance(value, bool) else value


def unpacked(value: Any) -> Any:
    """The list or object that a text spells in JSON, or as Python, numpy and `datasets` print it; or else the value."""
    if not isinstance(value, str) or not _STARTS_A_LITERAL.match(value):
        return value
    try:
        parsed = json.loads(value)
    except (ValueError, RecursionError):
        parsed = _python_literal(value.strip())
    return parsed if isinstance(parsed, list | tuple | dict) else value


def _python_literal(text: str) -> Any:
    """numpy prints no commas, and Python would join `'1964' '1964'` into one string."""
    pieces, place, follows_value = [], 0, False
    while place < len(text):
        match = _LITERAL_PIECE.match(text, place)
        if match is None:
            return None
        place, piece = match.end(), match["value"] or match["sign"]
        if piece:
            if follows_value and piece not in ",:)]}":
                pieces.append(",")
            pieces.append(_CONSTANTS.get(piece.lower(), piece))
            follows_value = piece not in ",:([{"
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that Python does not know.
            return ast.literal_eval("".join(pieces))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None


def single(value: Any) -> Any:
    """The text of a list of one, which is how some exports wrap each passage."""
    is_wrapped = isinstance(value, (list, tuple)) and len(value) == 1 and isinstance(value[0], str)
    return value[0] if is_wrapped else value


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def truth_of(value: Any, field: str) -> bool | None:
    """None if the field says nothing."""
    text = str(value).strip().lower()
    if text not in _TRUTH and text not in _MISSING:
        raise DataError(f"'{field}' must be true or false, not {value!r}")
    return _TRUTH.get(text)


def offset_of(value: Any) -> int | None:
    if type(value) is int:
        return value
    text = str(value).strip()
    if text.lower() in _MISSING:
        return None
    # A spreadsheet may add a thousands separator or a zero fraction.
    number = re.fullmatch(r"([+-]?\d{1,3}(?:[,. '\xa0\u202f]\d{3})+|[+-]?\d{1,15})(?:[.,]0{1,2})?", text)
    if number is None and re.fullmatch(r"\d(\.\d+)?[eE]\+?0?\d", text):
        return round(float(text))
    if number is None:
        raise DataError(f"'answer_start' must be a whole number, not {value!r}")
    return int(re.sub(r"[^\d-]", "", number[1]))
