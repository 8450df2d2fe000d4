"""Finding how a passage spells a number, a date or a time that a file holds only as a value."""

import contextlib
import datetime
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import regex

from mc_plugins.data.readers.values import Typed

_NUMBER = regex.compile(
    r"""(?P<open>\()? (?:(?<!\w)(?P<sign>[-−–]))? (?P<currency>\p{Sc}\ ?)? (?P<sign>-)? (?<![\w.,])
    (?P<digits> (?:\d+\ )?\d+/[1-9]\d* | \d{1,3}(?:[,.\ '\xa0\u202f]\d{3})+(?!\d)(?:[.,]\d+)?
              | (?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][+-]?\d{1,2})? )
    (?![.,]?\d) (?P<percent>\ ?%)? (?P<close>\))?""",
    regex.VERBOSE,
)
_GROUPED_DIGITS = regex.compile(r"(?<![\w-])\(?\d+(?:(?:\) ?|[- ])\d+)+(?![\w-])")
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_SAVED_DATES = (
    *("%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y/%m/%d"),
    *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%b-%y", "%d %b %Y"),
)
_PRECISION = 1e-14
_BETWEEN = r"(?:[\s,./-]+(?:(?:of|de)\s+)?)"


def spellings(text: str, context: str) -> list[tuple[int, int]]:
    """The places that spell the value of an answer, if it has one. Of several ways to match, the closest counts."""
    if isinstance(text, Typed):
        return _places_of(text.value, text.layout, context)
    found = [places for value in _values_of(text.strip()) if (places := _places_of(value, "General", context))]
    # 4/5/1987 is two dates. If the passage has both, nothing says which is meant.
    return found[0] if found and found.count(found[0]) == len(found) else []


def _places_of(value: Any, layout: str, context: str) -> list[tuple[int, int]]:
    if isinstance(value, bool):
        return []
    if isinstance(value, int | float | Decimal):
        found = list(_numbers(float(value), layout, context))
        closest = min((rank for rank, _, _ in found), default=0)
        return [(start, end) for rank, start, end in found if rank == closest]
    for pattern in _moments(value):
        if places := [m.span() for m in regex.finditer(rf"(?<![\w:]){pattern}(?!\w|:\d)", context, regex.IGNORECASE)]:
            return places
    return []


def _values_of(text: str) -> Iterator[Any]:
    """What a cell may have been before pandas or a spreadsheet wrote it into a text table."""
    if regex.fullmatch(r"-?\d{1,15}(\.\d+)?([eE][+-]?\d{1,2})?", text):
        yield float(text)
    elif regex.fullmatch(r"([01]\d|2[0-3])(:[0-5]\d){2}", text):
        yield datetime.time.fromisoformat(text)
    elif text[:1].isdigit():
        for layout in _SAVED_DATES:
            with contextlib.suppress(ValueError):
                yield datetime.datetime.strptime(text, layout)


def _numbers(value: float, layout: str, context: str) -> Iterator[tuple[int, int, int]]:
    """Each match with its rank: the value itself, then with a decimal comma, then as the cell's format rounds it."""
    decimals = regex.search(r"0(?:\.(0+))?(?![0#,.])", layout)
    rounding = 0.5 * 10 ** -len(decimals[1] or "") if decimals and "E" not in layout else None
    unit = regex.search(r'[0#?]"([^"]+)"', layout)
    for match in _NUMBER.finditer(context):
        is_bracketed = bool(value < 0 and match["open"] and match["close"] and not match["sign"])
        is_negative = is_bracketed or bool(match["sign"])
        if is_negative != (value < 0):
            continue
        for rank, amount in _amounts(match["digits"]):
            for scale in (100, 1) if match["percent"] else (1,):
                gap = abs(amount - abs(value) * scale)
                is_rounded = rounding is not None and gap <= rounding and (scale == 100) == ("%" in layout)
                is_exact = gap <= amount * _PRECISION
                if is_exact or is_rounded:
                    has_currency = match["currency"] and regex.search(r"\p{Sc}", layout)
                    first = (
                        "open" if is_bracketed else "sign" if is_negative else "currency" if has_currency else "digits"
                    )
                    end = match.end("close" if is_bracketed else "percent" if scale == 100 else "digits")
                    if unit and context.startswith(unit[1], end):
                        end += len(unit[1].rstrip())
                    yield (rank if is_exact else 2), match.start(first), end
    for match in _GROUPED_DIGITS.finditer(context):  # Such as a telephone number.
        if int(regex.sub(r"\D", "", match[0])[:30]) == value:
            yield 3, match.start(), match.end()


def _amounts(digits: str) -> Iterator[tuple[int, float]]:
    if "/" in digits:
        yield 0, float(sum(map(Fraction, digits.split())))
        return
    for rank, (thousands, point) in enumerate([(",", "."), (".", ",")]):
        grouped = rf"\d{{1,3}}([{thousands}\s']\d{{3}})+"
        if regex.fullmatch(rf"({grouped}|\d*)([{point}]\d+)?([eE][+-]?\d+)?", digits):
            yield rank, float(regex.sub(rf"[{thousands}\s']", "", digits).replace(point, "."))


def _moments(value: Any) -> list[str]:
    """Patterns for a date or a time, the fullest first. A spreadsheet adds a day or a year that was not typed."""
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return _clock_times(*divmod(minutes, 60), seconds, 0)
    if isinstance(value, datetime.time):
        return _clock_times(value.hour, value.minute, value.second, value.microsecond)
    day, name = rf"0?{value.day}(?:st|nd|rd|th)?", _MONTHS[value.month - 1]
    named = rf"(?:{name}|{name[:4]}|{name[:3]})"
    month, year = rf"(?:{named}|0?{value.month})", rf"(?:{value.year}|{value.year % 100:02})"
    orders = [(day, month, year), (month, day, year), (str(value.year), month, day)]
    date = "(?:" + "|".join(_BETWEEN.join(order) for order in orders) + ")"
    without_day = [named + _BETWEEN + year] if value.day == 1 else []
    without_year = rf"(?:{day}{_BETWEEN}{named}|{named}{_BETWEEN}{day})(?!{_BETWEEN}\d{{4}})"
    patterns = [date, *without_day, without_year]
    if isinstance(value, datetime.datetime) and value.time() != datetime.time():
        return [rf"{date}[\s,T]+(?:at\s+)?{time}" for time in _moments(value.time())] + patterns
    return patterns


def _clock_times(hour: int, minute: int, second: int, microsecond: int) -> list[str]:
    fraction = rf"\.{microsecond:06}".rstrip("0") + "0*" if microsecond else ""
    seconds = rf":{second:02}{fraction}" if second or microsecond else "(?::00)?"
    past = rf"[:.]{minute:02}{seconds}"
    on_the_dial = rf"0?{hour % 12 or 12}(?:{past}){'' if minute or second else '?'}\s?{'a' if hour < 12 else 'p'}\.?m"
    patterns = [on_the_dial, rf"0?{hour}{past}"]
    return [*patterns, rf"0?{minute}{seconds}"] if not hour and second else patterns
