"""Questions about a field, in the words of its label or in others."""

from random import Random

from recipe.forms.fields import Field
from recipe.forms.sheet import in_a_sentence

_OF_A_FORM = [
    *["What is the {label}?"] * 6,
    *("What's the {label}?", "What was the {label}?", "{label}", "{label}?", "What {label} is given?"),
    *("What is the {label} of {record}?", "What {label} does {record} show?", "What is my {label}?"),
    *("Find the {label}.", "Which {label} is listed on {record}?", "Can you tell me the {label}?"),
]
_OF_A_ROW = [
    *["What is the {label} of {record}?", "What is the {label} for {record}?", "What is {record}'s {label}?"] * 2,
    *(
        "{record} {label}",
        "{label} of {record}",
        "What {label} does {record} have?",
        "For {record}, what was the {label}?",
    ),
]
_OPENINGS = {
    "person": ["Who is the"],
    "company": ["Who is the", "Which company is the"],
    "date": ["When is the", "When was the", "What date is the"],
    "time": ["When is the", "What time is the"],
    "money": ["How much is the", "How much was the"],
    "count": ["How many"],
    "large": ["How many"],
    "duration": ["How long is the"],
    "place": ["Where is the"],
    "address": ["Where is the"],
    "room": ["Where is the"],
}
_IN_OWN_WORDS, _BY_ANOTHER_LABEL, _BY_KIND = 0.4, 0.2, 0.35


def question_about(field: Field, label: str, record: str, is_one_of_many: bool, rng: Random) -> str:
    """`record` is the name of a row if it `is_one_of_many`, and otherwise what the whole form is called."""
    natural = [each for each in field.questions if "{}" in each or not is_one_of_many]
    if natural and rng.random() < _IN_OWN_WORDS:
        return rng.choice(natural).format(record).replace("the the ", "the ")
    label = in_a_sentence(rng.choice(field.labels) if rng.random() < _BY_ANOTHER_LABEL else label)
    if field.kind in _OPENINGS and rng.random() < _BY_KIND:
        return f"{rng.choice(_OPENINGS[field.kind])} {label}{f' for {record}' if is_one_of_many else ''}?"
    return rng.choice(_OF_A_ROW if is_one_of_many else _OF_A_FORM).format(label=label, record=record)


def question_for_name(name_label: str, name_kind: str, label: str, value: str, rng: Random) -> str:
    """Asks which row has a value."""
    opening = "Who" if name_kind == "person" and rng.random() < 0.7 else f"Which {in_a_sentence(name_label)}"
    ending = rng.choice(["has the {label} {value}", "has a {label} of {value}", "has {value} as {label}", "is {value}"])
    return f"{opening} {ending.format(label=in_a_sentence(label), value=value)}?"
