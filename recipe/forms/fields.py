"""Kinds of record and their fields: those that are written out in a file, and those made of any words."""

import re
from pathlib import Path
from random import Random
from typing import NamedTuple

from recipe.forms.values import FREE_KINDS, Words


class Field(NamedTuple):
    """`kind` is that of its values. In a question, {} stands for the record."""

    kind: str
    labels: list[str]
    questions: list[str]


class Subject(NamedTuple):
    """A kind of record, whose first field names it."""

    noun: str
    fields: list[Field]


def read_subjects(name: str) -> list[Subject]:
    subjects = []
    for line in Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines():
        if heading := re.fullmatch(r"\[(.+)\]", line):
            subjects.append(Subject(heading[1], []))
        elif line and not line.startswith("#"):
            kind, labels, questions = (part.strip() for part in line.split("|"))
            subjects[-1].fields.append(Field(kind, labels.split("; "), questions.split("; ") if questions else []))
    return subjects


def invented_subject(words: Words, rng: Random) -> Subject:
    """Its labels mean nothing, so a model can only match them. Some share a word, as `Start date` and `End date` do."""
    fields = [Field(rng.choice(["person", "thing", "place", "code", "title"]), [words.label(rng)], [])]
    while len(fields) < 12:
        kind, label = rng.choice(FREE_KINDS), words.label(rng)
        fields.append(Field(kind, [label], []))
        if rng.random() < 0.3:
            other = rng.choice(words.nouns)
            twin = rng.choice([f"{other} {label.split()[-1]}", f"{label.split()[0]} {other}"])
            fields.append(Field(kind, [twin.capitalize()], []))
    return Subject(rng.choice(words.nouns), fields)
