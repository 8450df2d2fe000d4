"""Whole documents with their questions. A question about a field or row that is not there has no answer."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import Any

from bm25s.stopwords import STOPWORDS_EN_PLUS

from mc_plugins import Example
from mc_plugins.data.text.sentences import sentence_spans
from recipe.forms import styles
from recipe.forms.fields import Field, Subject, invented_subject, read_subjects
from recipe.forms.questions import question_about, question_for_name
from recipe.forms.sheet import Sheet, Value
from recipe.forms.values import Words, value_maker

Asked = list[tuple[str, Any]]
"""Questions, each with the key of its answer."""

_QUESTIONS_A_DOCUMENT = 2
_UNANSWERABLE = 0.17
_FEWEST_FIELDS = 3
_CASES: list[Callable[[str], str]] = [str, str, str, str.title, str.upper]
_LONGEST_FILLER, _LONGEST_FACT = 110, 40
_NO_LABEL = {*STOPWORDS_EN_PLUS, "many", "much", "name", "called", "kind", "type", "one"}


class Generator:
    """Its words come from `examples`. If `unseen`, its fields and styles are those that are kept out of training."""

    def __init__(self, examples: Sequence[Example], seed: int, unseen: bool = False) -> None:
        self._rng = Random(seed)
        self._words = Words.of(examples)
        self._is_unseen = unseen
        self._subjects = read_subjects("unseen_fields.txt" if unseen else "training_fields.txt")
        self._styles = styles.UNSEEN if unseen else styles.TRAINING
        passages = dict.fromkeys(example.context for example in examples)
        sentences = (text[start:end] for text in passages for start, end in sentence_spans(text))
        self._filler = [sentence for sentence in sentences if len(sentence) <= _LONGEST_FILLER]
        facts = defaultdict(list)
        for example in examples:
            if example.answers and len(example.answers[0].text) <= _LONGEST_FACT:
                facts[example.title].append((example.question, example.answers[0].text))
        self._facts = list(facts.values())

    def examples(self) -> Iterator[Example]:
        """Without end. An example's title is the kind of its document."""
        rng = self._rng
        kinds: dict[str, tuple[Callable[[Sheet], Asked], int]]
        kinds = {"form": (self._form, 30), "table": (self._table, 30), "records": (self._records, 15)}
        if not self._is_unseen:
            kinds |= {"letter": (self._letter, 10), "facts": (self._fact_sheet, 15)}
        for number in itertools.count():
            (kind,) = rng.choices(list(kinds), [weight for _, weight in kinds.values()])
            sheet = Sheet()
            self._write_opening(sheet)
            asked = kinds[kind][0](sheet)
            self._write_closing(sheet)
            for index, (question, key) in enumerate(asked):
                answers = (sheet.answers[key],) if key in sheet.answers else ()
                yield Example(f"generated-{number}-{index}", question, sheet.text, answers, kind)

    def _write_opening(self, sheet: Sheet) -> None:
        if self._rng.random() < 0.6:
            title = self._value(self._rng.choice(["title", "company"]))
            sheet.write(self._rng.choice(self._styles.headings).format(self._rng.choice([title, title.upper()])))
        if self._rng.random() < 0.2:
            sheet.write(self._rng.choice(self._filler), "\n\n")

    def _write_closing(self, sheet: Sheet) -> None:
        if self._rng.random() < 0.3:
            sheet.write(self._rng.choice(["", "\n"]), self._rng.choice(self._filler))

    def _value(self, kind: str) -> str:
        return value_maker(kind, self._words, self._rng)()

    def _fields(self, fewest: int, most: int) -> tuple[Subject, list[tuple[Field, str]]]:
        """Fields with their labels: the one that names the record, others, and last one that will be left out."""
        rng = self._rng
        is_invented = not self._is_unseen and rng.random() < 0.4
        subject = invented_subject(self._words, rng) if is_invented else rng.choice(self._subjects)
        others = rng.sample(subject.fields[1:], min(len(subject.fields) - 1, rng.randint(fewest, most)))
        labelled = {rng.choice(field.labels): field for field in [*others[::-1], subject.fields[0]]}
        if len(labelled) < _FEWEST_FIELDS:  # Labels may clash.
            return self._fields(fewest, most)
        case = rng.choice(_CASES)
        return subject, [(field, case(label)) for label, field in reversed(labelled.items())]

    def _chosen(self, count: int) -> list[int]:
        """Which of some fields or rows are asked about. The last of them is not in the document."""
        shown = self._rng.sample(range(count - 1), min(count - 1, _QUESTIONS_A_DOCUMENT))
        return [count - 1 if self._rng.random() < _UNANSWERABLE else index for index in shown]

    def _one_record(self, fewest: int, most: int) -> tuple[list[tuple[str, Value]], Asked]:
        subject, fields = self._fields(fewest, most)
        values = [(label, Value(index, self._value(field.kind))) for index, (field, label) in enumerate(fields[:-1])]
        record = self._rng.choice([f"the {subject.noun}", f"this {subject.noun}", "it"])
        asked: Asked = [
            (question_about(*_as_asked(*fields[index]), record, False, self._rng), index)
            for index in self._chosen(len(fields))
        ]
        return values, asked

    def _form(self, sheet: Sheet) -> Asked:
        values, asked = self._one_record(3, 11)
        cut = self._rng.randrange(len(values)) if self._rng.random() < 0.3 else 0
        if cut:
            styles.write_fields(sheet, values[:cut], self._rng.choice(self._styles.fields), self._rng)
            sheet.write("\n", self._rng.choice(["", *self._styles.headings]).format(self._words.label(self._rng)))
        styles.write_fields(sheet, values[cut:], self._rng.choice(self._styles.fields), self._rng)
        return asked

    def _letter(self, sheet: Sheet) -> Asked:
        values, asked = self._one_record(3, 7)
        styles.write_sentences(sheet, values, self._filler, self._rng)
        return asked

    def _many_records(self, most_rows: int) -> tuple[list[str], list[list[Value]], Asked]:
        """The labels, the rows and the questions."""
        rng = self._rng
        _, fields = self._fields(3, 6)
        makers = [value_maker(field.kind, self._words, rng) for field, _ in fields[:-1]]
        names = list(dict.fromkeys(makers[0]() for _ in range(rng.randint(3, most_rows + 1))))
        shown = names[:-1] or names
        rows = [
            [Value((row, column), make() if column else name) for column, make in enumerate(makers)]
            for row, name in enumerate(shown)
        ]
        asked: Asked = []
        for row in self._chosen(len(names)):
            column = len(makers) if rng.random() < 0.05 else rng.randrange(1, len(makers))
            field, label = _as_asked(*fields[column])
            cells = [each[column].text for each in rows] if column < len(makers) and row < len(rows) else []
            if cells and cells.count(cells[row]) == 1 and rng.random() < 0.15:
                name_field, name_label = _as_asked(*fields[0])
                asked.append((question_for_name(name_label, name_field.kind, label, cells[row], rng), (row, 0)))
            else:
                name = rng.choice([names[row], names[row], names[row].lower()])
                asked.append((question_about(field, label, name, True, rng), (row, column)))
        return [label for _, label in fields[:-1]], rows, asked

    def _table(self, sheet: Sheet) -> Asked:
        labels, rows, asked = self._many_records(7)
        if self._rng.random() < 0.2:
            blank = Value(None, self._rng.choice(["", "", "-"]))
            rows = [[row[0], *(blank if self._rng.random() < 0.15 else cell for cell in row[1:])] for row in rows]
            shown = {cell.key for row in rows for cell in row}
            asked = [(question, key) for question, key in asked if key in shown and key[1]]
        grid: Sequence[Sequence[Value]] = [[Value(None, label) for label in labels], *rows]
        if len(rows) <= 4 and self._rng.random() < 0.35:
            grid = list(zip(*grid, strict=True))
        styles.write_table(sheet, grid, self._rng.choice(self._styles.tables), self._rng)
        return asked

    def _records(self, sheet: Sheet) -> Asked:
        """Each is a block under its name, a block of fields alone, or an item of a list."""
        rng = self._rng
        labels, rows, asked = self._many_records(4)
        template, heading = rng.choice(self._styles.fields), rng.choice(self._styles.headings)
        shape = rng.choice(["headed", "headed", "plain", "plain" if self._is_unseen else "item"])
        for name, *values in rows:
            fields = list(zip(labels[1:], values, strict=True))
            if shape == "item":
                sheet.write("- ", name, rng.choice([":", " –"]))
                for label, value in fields:
                    sheet.fill(" {lower} {value},", label, value)
                sheet.text = sheet.text.removesuffix(",")
            elif shape == "headed":
                before, after = heading.split("{}")
                sheet.write(before, name, after)
                styles.write_fields(sheet, fields, template, rng)
            else:
                styles.write_fields(sheet, [(labels[0], name), *fields], template, rng)
            sheet.write("\n")
        return asked

    def _fact_sheet(self, sheet: Sheet) -> Asked:
        """People's own questions on one article. Each answer is labelled with a few of its question's words."""
        rng = self._rng
        article = rng.choice(self._facts)
        facts = rng.sample(article, min(len(article), rng.randint(4, 9)))
        values = []
        for index, (question, answer) in enumerate(facts[:-1]):
            words = [word for word in re.findall(r"\w+", question) if word.lower() not in _NO_LABEL] or ["Note"]
            kept = sorted(rng.sample(range(len(words)), min(len(words), rng.randint(2, 4))))
            label = " ".join(words[at] for at in kept)
            values.append((label[0].upper() + label[1:], Value(index, answer)))
        if not values:
            return []
        styles.write_fields(sheet, values, rng.choice(self._styles.fields), rng)
        return [(facts[index][0], index) for index in self._chosen(len(facts))]


def _as_asked(field: Field, shown: str) -> tuple[Field, str]:
    """A question does not copy a label's capitals."""
    return field, next(label for label in field.labels if label.lower() == shown.lower())
