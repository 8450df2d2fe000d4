"""Values for fields. Names, places and things are answers from the training data."""

import calendar
import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple, Self

from bm25s.stopwords import STOPWORDS_EN_PLUS

from mc_plugins import Example

_NAME = re.compile(r"[A-Z][a-z]+ [A-Z][a-z]+")
_PROPER = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+){0,3}")
_COMMON = re.compile(r"[a-z]{3,}(?: [a-z]+){0,3}")
_NOUN = re.compile(r"\b(?:the|a|its) ([a-z]{3,})(?: ([a-z]{3,}))? (?:of|for|was|is|in)\b")


class Words(NamedTuple):
    first_names: list[str]
    last_names: list[str]
    places: list[str]
    titles: list[str]
    things: list[str]
    nouns: list[str]
    compounds: list[str]

    @classmethod
    def of(cls, examples: Sequence[Example]) -> Self:
        answered = [(each.question.lower(), each.answers[0].text) for each in examples if each.answers]

        def answers(opening: str | tuple[str, ...], form: re.Pattern[str]) -> list[str]:
            return sorted(
                {text for question, text in answered if question.startswith(opening) and form.fullmatch(text)}
            )

        passages = dict.fromkeys(example.context for example in examples)
        phrases = Counter(" ".join(filter(None, match)) for text in passages for match in _NOUN.findall(text))
        plain = sorted(phrase for phrase in phrases if set(phrase.split()).isdisjoint(STOPWORDS_EN_PLUS))
        names = [name.split() for name in answers("who", _NAME) if not name.startswith("The ")]
        return cls(
            [first for first, _ in names],
            [last for _, last in names],
            answers(("where", "what city", "what country", "in what city", "which country"), _PROPER),
            answers("what", _PROPER),
            answers("what", _COMMON),
            [phrase for phrase in plain if " " not in phrase and phrases[phrase] > 1],
            [phrase for phrase in plain if " " in phrase],
        )

    def label(self, rng: Random) -> str:
        noun, other = rng.choice(self.nouns), rng.choice(self.nouns)
        return rng.choice(
            [noun, noun, rng.choice(self.compounds), f"{noun} {other}", f"{noun} of {other}"]
        ).capitalize()


def value_maker(kind: str, words: Words, rng: Random) -> Callable[[], str]:
    """The values of one maker are written alike, as those of a column are."""
    name, _, options = kind.partition(": ")
    if name == "choice":
        return lambda: rng.choice(options.split("; "))
    form = f"{{amount}} {rng.choice(options.split('; '))}" if name == "measure" else rng.choice(_FORMS[name])
    return lambda: form.format_map(_Pieces(words, rng))


class _Pieces(dict[str, str]):
    """Draws anew for each name in braces."""

    def __init__(self, words: Words, rng: Random) -> None:
        self._words, self._rng = words, rng

    def __missing__(self, name: str) -> str:
        if name.endswith("_lower"):
            return self[name.removesuffix("_lower")].lower()
        if name.endswith("_capital"):
            return self[name.removesuffix("_capital")].capitalize()
        if name in Words._fields:
            return self._rng.choice(getattr(self._words, name))
        if name in _CHOICES:
            return self._rng.choice(_CHOICES[name])
        size = round(10 ** self._rng.uniform(0.3, 4.7))
        numbers = {"grouped": f"{size:,}", "size": str(size), "large": f"{size * 37 + 1000:,}"}
        return (numbers | {"amount": self._rng.choice([str(size % 900 + 1), f"{size % 90}.{size % 9 + 1}"])})[name]


def _numbers(low: int, high: int, digits: int = 1) -> list[str]:
    return [str(number).zfill(digits) for number in range(low, high + 1)]


_CHOICES: dict[str, Sequence[str]] = {
    "A": string.ascii_uppercase,
    "d": string.digits,
    "dd": _numbers(0, 99, 2),
    "ddd": _numbers(100, 999),
    "few": _numbers(1, 12),
    "some": _numbers(2, 95),
    "day": _numbers(1, 28),
    "day2": _numbers(1, 28, 2),
    "nth": ["1st", "2nd", "3rd", "21st", "22nd", "23rd", *(f"{day}th" for day in range(4, 21))],
    "month2": _numbers(1, 12, 2),
    "month": calendar.month_name[1:],
    "mon": calendar.month_abbr[1:],
    "weekday": calendar.day_name[:],
    "year": _numbers(1950, 2035) + _numbers(2015, 2030) * 6,
    "hour": _numbers(0, 23, 2),
    "minute": ["00", "00", "15", "30", "45", "05", "20", "50"],
    "spelled": ["two", "three", "four", "six", "ten", "twelve", "fourteen", "thirty", "sixty", "ninety"],
    "period": ["days", "days", "weeks", "months", "months", "years", "working days", "hours"],
    "firm": ["Ltd", "Inc.", "LLC", "GmbH", "& Co.", "Group", "Partners", "& Sons", "Services", "Supplies Ltd"],
    "street": ["Street", "Road", "Avenue", "Lane", "Drive", "St", "Way", "Court", "Blvd"],
    "domain": ["example.com", "example.org", "example.net", "mail.example.com"],
    "job": ["Manager", "Engineer", "Analyst", "Assistant", "Director", "Technician", "Officer", "Specialist"],
    "role": [
        "Buyer",
        "Seller",
        "Tenant",
        "Landlord",
        "Witness",
        "Agent",
        "Guarantor",
        "Contractor",
        "Parent",
        "Client",
    ],
}
_PERSON = "{first_names} {last_names}"
_FORMS = {
    "person": [*[_PERSON] * 5, "Dr. " + _PERSON, "{A}. {last_names}", "{last_names}, {first_names}", "Ms {last_names}"],
    "people": [f"{_PERSON}, {_PERSON}", "{first_names}, {first_names} and {first_names}"],
    "company": ["{last_names} {firm}", "{last_names} {nouns_capital} {firm}", "{places} {nouns_capital}"],
    "place": ["{places}", "{places}", "{places}, {places}"],
    "address": [
        "{some} {last_names} {street}",
        "{ddd} {nouns_capital} {street}, {places}",
        "Flat {few}, {some} {last_names} {street}, {places} {A}{A}{d} {d}{A}{A}",
        "{size} {last_names} {street}, Apt {few}{A}, {places}, {A}{A} {ddd}{dd}",
    ],
    "postcode": ["{ddd}{dd}", "{A}{A}{d} {d}{A}{A}"],
    "room": ["Room {ddd}", "{last_names} Hall", "Conference Room {A}", "{places} Library, {nth} floor", "Studio {few}"],
    "title": ["{titles}", "{things_capital}", "{compounds_capital}", "The {nouns_capital} of {places}"],
    "thing": ["{things}", "{things_capital}", "{compounds_capital}", "{nouns_capital}, {amount} mm"],
    "word": ["{nouns}", "{nouns_capital}", "{last_names_lower}", "{nouns}-{dd}"],
    "words": ["{nouns}, {nouns}", "{nouns_capital}, {things} and {nouns}"],
    "job": ["{nouns_capital} {job}", "Senior {job}", "Head of {nouns_capital}"],
    "role": ["{role}"],
    "weekday": ["{weekday}"],
    "year": ["{year}"],
    "date": [
        *("{day} {month} {year}", "{month} {day}, {year}", "{year}-{month2}-{day2}", "{day2}/{month2}/{year}") * 2,
        *("{day} {mon} {year}", "{weekday}, {day} {month}", "{month} {nth}", "{day2}.{month2}.{year}", "{mon} {day}"),
        *("{few}/{day}/{dd}", "{day2}-{mon}-{year}", "{weekday} {nth} {month} {year}"),
    ],
    "time": ["{hour}:{minute}", "{few}:{minute} am", "{few}:{minute} PM", "{few} p.m.", "{few}pm", "{few}.{minute}am"],
    "hours": ["{hour}:{minute}-{hour}:{minute}", "{few} am to {few} pm", "{few}:{minute} – {few}:{minute}"],
    "duration": ["{some} {period}", "{few} {period}", "{spelled} {period}"],
    "money": [
        *("${grouped}", "${grouped}.{dd}", "£{grouped}", "£{grouped}.{dd}", "€{grouped}.{dd}", "${some}"),
        *("{grouped}.{dd}", "{grouped}.{dd}", "EUR {grouped}", "{grouped}.{dd} USD", "{size},{dd} €", "{size} euros"),
    ],
    "percent": ["{some}%", "{few}.{d}%", "{some} percent", "{few}.{dd} %"],
    "count": ["{few}", "{some}", "{size}"],
    "large": ["{large}", "{amount} million"],
    "decimal": ["{d}.{d}", "{some}.{dd}", "-{d}.{dd}"],
    "code": [
        *("{A}{A}{A}-{year}-{ddd}", "{A}{A}{ddd}{dd}", "{ddd}{ddd}{dd}", "{A}-{size}", "#{ddd}{dd}", "{A}{A} {ddd}"),
        *("{A}{d}{A}{A}{d}{A}", "{ddd}-{dd}-{ddd}{d}", "{A}{A}{dd} {ddd}{d} {ddd}{d} {dd}", "{A}{A}/{ddd}/{dd}"),
    ],
    "short_code": ["{some}{A}", "{A}{few}", "{few}"],
    "phone": ["({ddd}) 555-01{dd}", "555-01{dd}", "+44 20 7946 0{ddd}", "0{ddd}{d} {ddd}{ddd}", "+1-{ddd}-555-01{dd}"],
    "email": ["{first_names_lower}.{last_names_lower}@{domain}", "{nouns}@{domain}", "{last_names_lower}{dd}@{domain}"],
    "url": ["https://{domain}/{nouns}", "www.{nouns}.example", "https://{nouns}.example.org/{nouns}/{size}"],
    "path": ["/var/{nouns}/{nouns}.log", "C:\\{nouns_capital}\\{nouns}", "~/.{nouns}/{nouns}.yaml"],
    "version": ["{few}.{d}.{some}", "v{few}.{d}"],
    "ip": ["10.{d}.{some}.{some}", "192.168.{d}.{some}"],
}
FREE_KINDS = [
    *_FORMS,
    *["money", "date", "count", "thing", "person"] * 3,
    *["measure: kg; m; km; litres; V; W; mph"] * 3,
]
