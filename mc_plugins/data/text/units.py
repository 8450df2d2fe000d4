"""What an answer may not be cut inside: half of a number, an address or a word is a different value."""

import functools

import regex

from mc_plugins.data.text.tokenizers import UNSPACED

_LETTER = rf"[[\p{{L}}\p{{Nd}}\p{{Nl}}\p{{M}}_]--[{UNSPACED}]]"
_WORD = rf"{_LETTER}++"
_OPENS = rf"(?<!{_LETTER})"
_NAME = rf"[{_LETTER}.~%+@$\-]*[{_LETTER}%]"  # Of a file or folder.
_OPENS_NAME = rf"(?<![{_LETTER}.~%+@$\-])"  # Trying again from inside a name would take quadratic time.
_CURRENCY = rf"(?:{_OPENS}[A-Z]{{1,3}})?\p{{Sc}}"
_AMOUNT = r"\d+(?:[.,]\d+)*"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_PATTERNS = {
    "web address": rf"""{_OPENS}(?:[a-zA-Z][a-zA-Z0-9+]*+://|www\.)(?:\([^\s()]*\)|[^\s<>"“”()\[\]|，。{UNSPACED}])*
        (?<![.,;:!?'’*])""",
    "mail address": rf"""{_OPENS}(?<!{_LETTER}[.+%'\-]){_WORD}(?:[.+%'\-]{_WORD})*+
        @{_WORD}(?:[.\-]{_WORD})*(?::{_NAME}(?:/{_NAME})+)?""",
    "IPv6 address": rf"(?<![{_LETTER}:])(?:[0-9a-fA-F]{{0,4}}:){{2,7}}[0-9a-fA-F]{{1,4}}(?!{_LETTER})",
    "absolute path": rf"(?<![{_LETTER}/.)<])(?:~|\.\.?)?(?:/(?:\.\.(?=/)|{_NAME}))+/?",
    "relative path": rf"{_OPENS_NAME}(?<!{_LETTER}/)(?:{_NAME}/)++(?:(?:{_NAME})?\.\p{{L}}{_LETTER}*|(?=\s|$))",
    "Windows path": rf"""(?:{_OPENS}[A-Za-z]:|{_OPENS_NAME}{_NAME}|\\)
        (?:\\(?:{_NAME}(?:\ [\p{{Lu}}(][{_LETTER}()]*)*(?=\\)|{_NAME}))+""",
    "dotted name": rf"""{_OPENS}(?!{_WORD}\.\p{{Lu}}\p{{Ll}}++(?!\.{_LETTER}))  # Not two sentences without a space.
        (?<!{_LETTER}-)(?:{_WORD}-)*+{_WORD}(?:\.{_WORD}(?:-{_WORD})*)+(?:(?<=[a-z])(?:/{_NAME})+)?""",
    "hidden file or option": rf"""(?<![^\s(\["'`])(?:\.|--)\p{{L}}{_LETTER}*(?:-{_WORD})*""",
    "number": rf"""
        (?:(?<![{_LETTER}\p{{Pe}}%°.,+]|(?<!\d)[\-–−]|\d-(?=-))  # After these a dash joins or separates.
           (?:(?:[<>]=?|[≤≥±~≈])[\-–−+]?|(?P<dash>[\-–])|[−+\#])
           (?:(?:{_CURRENCY}|[A-Z]{{3}})\ ?)?)?
        (?:{_CURRENCY}(?:\ ?[\-−])?)?
        (?:(?<![{_LETTER}.)])\.)?
        (?:(?<!{_MONTH}\ )\d{{1,3}}(?:[\ '’]\d{{3}})+(?!\d)|\d+\ \d/\d(?!\d)|\d+)(?:[.,:/]\d+)*
        (?:[eE][\-+−]\d+|\ ?×\ ?10(?:⁻|\^-?\d+)?)?{_LETTER}*\p{{No}}*[%‰]?""",
    "accountant's negative": rf"""\(\p{{Sc}}\ ?{_AMOUNT}\) | {_CURRENCY}\ ?\({_AMOUNT}\)
        | \(\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?\)""",
    "telephone number": r"(?:\+\d{1,3}(?:\ ?\(\d+\))?|\(\d{2,4}\)(?=\ ?\d+[\ \-]\d))(?:[\ .\-]?\d+)+",
    "card or account number": rf"""{_OPENS}(?:\d{{4}}(?:\ \d{{4}}){{3,}}
        |[A-Z]{{2}}\d\d(?:\ [A-Z\d]{{4}}){{2,}}(?:\ \d{{1,3}})?)(?!{_LETTER})""",
    "language": rf"{_OPENS}\p{{Lu}}(?:\+\+|\#)",
    # The English possessive may stay behind.
    "word": rf"{_WORD}(?:(?:['’](?![sS](?!{_LETTER}))|&){_WORD})*\p{{No}}*",
    "code": rf"{_OPENS}\#?(?P<parts>{_WORD})(?:[\-./:+~\#](?P<parts>{_WORD}))+",
    "grapheme": r"\X",
}
_PROSE = regex.compile(r"\p{L}\p{Ll}+|\d+(?:\.\d+)?(?:st|nd|rd|th|s)?|[aA]")
_YEARS = regex.compile(r"(?:1\d|20)\d\d[\-/](?:1\d|20)\d\d")
_LIST_ITEM = regex.compile(r"[ \t]*[\-–](?:[ \t]*\p{L}|\d+ ?(?P<thing>\p{L}+))")
_OFTEN_NEGATIVE = regex.compile(
    r"(?i)degree|percent|per|point|euro|dollar|pound|million|billion|[CF]$|dB|bps|USD|EUR|GBP"
)
_LAST_BREAK = regex.compile(rf"\s|[{UNSPACED}]", regex.REVERSE)
_NEXT_BREAK = regex.compile(rf"\s|[{UNSPACED}](?=[{UNSPACED}])")
# Of the units, only numbers in groups or with a currency, and Windows folders, hold spaces.
_SPACE_IN_A_UNIT = regex.compile(r"(?<=[\d\p{Sc})×]|[A-Z]{3})\ (?=[\d(×\-−]|[A-Z\d]{4})")
_NEIGHBOURS = 45
# Most cuts are beside a space, or beside punctuation that is.
_AT_A_SPACE = regex.compile(
    r"""(?<=\s)\P{M}|\s(?<!\r\n)|(?<=[\p{L}\d])[,;:.!?"”]+(?:\s|$)|(?<=(?:^|\s)[("“])\p{L}|(?<=\s\(\p{L}+)\)"""
)
_LONGEST_UNIT = 500
_MOST_ROUNDS = 4


def whole_units(text: str, start: int, end: int) -> tuple[int, int]:
    """The span, widened until it neither starts nor ends inside a unit. The text is in its normal form."""
    for _ in range(_MOST_ROUNDS):  # Units overlap, so one's edge may be inside another.
        wider = _unit_around(text, start)[0], _unit_around(text, end)[1]
        if wider == (start, end):
            break
        start, end = wider
    return start, end


@functools.cache
def _units() -> dict[str, regex.Pattern[str]]:
    return {kind: regex.compile(pattern, regex.VERBOSE | regex.VERSION1) for kind, pattern in _PATTERNS.items()}


def _unit_around(text: str, place: int) -> tuple[int, int]:
    """The stretch of the units that a cut before `text[place]` would split, or an empty one there."""
    if place in (0, len(text)):
        return place, place
    has_spaces = "\\" in text[max(0, place - _NEIGHBOURS) : place + _NEIGHBOURS]
    is_at_a_space = _AT_A_SPACE.match(text, place)
    if is_at_a_space and not has_spaces and not any(_SPACE_IN_A_UNIT.match(text, at) for at in (place - 1, place)):
        return place, place
    has_spaces = has_spaces or bool(_SPACE_IN_A_UNIT.search(text, max(0, place - _NEIGHBOURS), place + _NEIGHBOURS))
    reach = _NEIGHBOURS if has_spaces else 1
    low, high = max(0, place - _LONGEST_UNIT), min(len(text), place + _LONGEST_UNIT)
    if before := _LAST_BREAK.search(text, low, max(low, place - reach)):
        low = before.start()
    if after := _NEXT_BREAK.search(text, place + reach, high):
        high = after.end()
    start = end = place
    for kind, pattern in _units().items():
        for match in pattern.finditer(text, low, high, concurrent=False):
            first = match.start() + (kind == "number" and _is_bullet(text, match))
            if first < place < match.end() and (kind != "code" or _is_code(match)):
                start, end = min(start, first), max(end, match.end())
    return start, end


def _is_code(match: regex.Match[str]) -> bool:
    """INV-2024-17, 3.11.4-rc2 and 2024-03-15 are codes. 24-yard, mid-1990s, and/or and 1914-1918 are prose."""
    parts = match.captures("parts")
    if not any(sign.isdigit() for sign in match[0]):
        return match[0].isupper() and "-" in match[0]
    has_words = any(part.isalpha() for part in parts)
    is_prose = has_words and all(_PROSE.fullmatch(part) for part in parts) and _has_short_numbers(parts)
    return not (is_prose or _YEARS.fullmatch(match[0]))


def _has_short_numbers(parts: list[str]) -> bool:
    """A count before its word or a year after one, unlike the serial number in web-01 or order-48213."""
    numbers = [part for part in parts if not part.isalpha()]
    return parts[-1].isalpha() or (
        len(numbers) == 1 and regex.fullmatch(r"(1\d|20)\d\ds?|\d+(th|s)", numbers[0]) is not None
    )


def _is_bullet(text: str, number: regex.Match[str]) -> bool:
    """Whether a number's dash opens an item of a list, as in `-3 eggs` under `-flour` or `-200 g flour`.

    A dash that is kept shows only what the text shows, and a lost sign changes the value. So in doubt it is a sign.
    """
    line = text.rfind("\n", 0, number.start()) + 1
    item = _LIST_ITEM.match(text, line) if number["dash"] and not text[line : number.start()].strip() else None
    if not item or not item["thing"] or _OFTEN_NEGATIVE.match(item["thing"]):
        return False
    above, below = text.rfind("\n", 0, max(line - 1, 0)) + 1, text.find("\n", line) + 1
    neighbours = (_LIST_ITEM.match(text, start) for start in (above, below or line))
    return any(other and other["thing"] != item["thing"] for other in neighbours)
