"""JSON in and out: parsed within the stated limits, and written one record to a line."""

import json
import math
import re
from typing import Any

import numpy as np

from mc_plugins.errors import DataError
from mc_plugins.sources.limits import JSON_DEPTH

_NOT_BRACKETS = re.compile(r'(?:"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++)++', re.DOTALL)
# Valid in a JSON string, but line splitters and terminals act on them, and UTF-8 has no surrogates.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def parse_json(text: str) -> Any:
    if text.count("[") + text.count("{") > JSON_DEPTH.value:
        brackets = np.frombuffer(_NOT_BRACKETS.sub("", text).encode(), np.uint8)
        steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
        JSON_DEPTH.check(int(steps.cumsum(dtype=np.int32).max(initial=0)), "the JSON")
    try:
        # pandas writes a missing value as NaN, which is no JSON and could not be echoed.
        return json.loads(text, parse_constant=lambda _: None, parse_float=_finite)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise DataError(f"not valid JSON: {error.msg} ({line}column {error.colno})") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"not usable JSON: {error}") from error


def json_line(value: Any) -> str:
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("a number is too large")
    return number
