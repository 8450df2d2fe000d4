"""What the fields of a record mean, whichever format it came in."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mc_plugins.data.readers.values import (
    Uncomputed,
    as_list,
    is_missing,
    offset_of,
    single,
    truth_of,
    typed_if_stored,
    unpacked,
)
from mc_plugins.data.text.normal_form import folded
from mc_plugins.data.text.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.sources.limits import RECORD_SIZE
from mc_plugins.sources.text_files import has_bad_bytes
from mc_plugins.types import Answer, Json, Question

Field = Literal["id", "question", "context", "contexts", "answer", "answer_start", "is_impossible", "title"]

NAMES: dict[Field, tuple[str, ...]] = {
    "id": ("id", "qid", "question_id"),
    "question": ("question", "questions", "question_text", "query"),
    "context": ("context", "passage", "paragraph"),
    "contexts": ("contexts", "passages"),
    "answer": ("answers", "answer", "answer_text", "answers_text"),
    "answer_start": ("answer_start", "answers_answer_start", "answer_starts"),
    "is_impossible": ("is_impossible", "unanswerable"),
    "title": ("title",),
}
MISPLACED = "misplaced"
"""The key of an answer that says why it cannot be used. That stops scoring and training, but not prediction."""
_FIELD_OF_NAME = {name.replace("_", ""): field for field, names in NAMES.items() for name in names}
_SEPARATORS = re.compile(r"[\W_]+")


class Source(NamedTuple):
    """A record as its file has it, for writing it out again. A table's rows know their numbers, from 1."""

    columns: Sequence[str]
    cells: Sequence[Any]
    sheet: str | None = None
    row: int | None = None
    separator: str = ","


class Row(NamedTuple):
    """One record of a file, by field. A record that could not be parsed has a `problem` instead.

    `number` counts a file's records from 1. A table's title and header are rows that are not records.
    """

    where: str
    fields: Json
    problem: str | None = None
    source: Source = Source((), ())
    is_record: bool = True
    number: int | None = None


@functools.lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return _SEPARATORS.sub("", name.casefold())


class FieldNames:
    """Tells which field a key or column holds, whatever its case and spacing. `columns` settles a field's name.

    If the context's name is None, a table need not have one.
    """

    def __init__(self, columns: Mapping[Field, str | None] | None = None) -> None:
        self.columns = dict(columns or {})
        self._fields = {name: field for name, field in _FIELD_OF_NAME.items() if self.columns.get(field) is None}
        self._fields |= {_plain(name): field for field, name in self.columns.items() if name is not None}
        self.needs_context = self.columns.get("context", "") is not None

    def field_of(self, name: str) -> Field | None:
        return self._fields.get(_plain(name))

    def row(self, where: str, record: Any) -> Row:
        own = record if isinstance(record, dict) else {}
        source = Source(list(own), list(own.values()))
        try:
            return Row(where, self.fields(record), None, source)
        except DataError as error:
            return Row(where, {"id": own.get("id")}, str(error), source)

    def fields_of(self, names: Sequence[str]) -> list[Field | None]:
        """The field of each name. Annotation tools call the passage `text`, which counts if nothing else is one."""
        fields = [self.field_of(name) for name in names]
        if "question" in fields and not {"context", "contexts"}.intersection(fields) and "context" not in self.columns:
            return [
                field or ("context" if _plain(name) == "text" else None)
                for field, name in zip(fields, names, strict=True)
            ]
        return fields

    def fields(self, record: Any) -> Json:
        if not isinstance(record, dict):
            raise DataError(f"a record must be an object with 'question' and 'context', not {_kind(record)}")
        fields: Json = {}
        keys: dict[str, str] = {}
        for (key, value), field in zip(record.items(), self.fields_of(list(map(str, record))), strict=True):
            if field is None or (field in fields and value is None):
                continue
            if fields.get(field) is not None and field == "context" and value != fields[field]:
                raise DataError(f"'{keys[field]}' and '{key}' differ; give one of them")
            # Of two names for a field, such as `id` and `qid`, the usual one wins in any order.
            if fields.get(field) is None or key == NAMES[field][0]:
                fields[field], keys[field] = value, key
        return fields


def question_text(fields: Mapping[str, Any]) -> str:
    return _filled(fields.get("question"), "question")


def question_of(fields: Mapping[str, Any]) -> Question:
    """The question that a record asks, or an error that names the field at fault."""
    question = question_text(fields)
    contexts = fields.get("contexts")
    if contexts is None:
        passages: tuple[str, ...] = (_filled(fields.get("context"), "context"),)
    elif fields.get("context") is not None:
        raise DataError("give 'context' or 'contexts', not both")
    elif not isinstance(contexts, list | tuple) or not contexts:
        raise DataError("'contexts' must be a list of one or more strings")
    else:
        passages = tuple(text_of(passage, f"contexts[{index}]") for index, passage in enumerate(contexts))
        if all(map(is_blank, passages)):
            raise DataError("every passage in 'contexts' is empty")
    RECORD_SIZE.check(len(question) + sum(map(len, passages)), "the record")
    return Question(question, passages)


def text_of(value: Any, field: str) -> str:
    value = single(value)
    if isinstance(value, Uncomputed):
        raise DataError(f"'{field}' is a formula that was saved without its value; open the workbook and save it again")
    if isinstance(value, dict) and field == "question":
        raise DataError("'question' must be a string, not an object; from pandas, write to_json(orient='records')")
    if not isinstance(value, str):
        raise DataError(f"'{field}' is missing" if value is None else f"'{field}' must be a string, not {_kind(value)}")
    if has_bad_bytes(value):
        raise DataError(f"'{field}' holds half of a surrogate pair, which is not text")
    return value


def with_texts_unpacked(fields: Json) -> Json:
    """A file may hold a list of passages, or a question or passage in a list of one, as the text that spells it."""
    changes = {key: single(unpacked(fields[key])) for key in ("question", "context") if key in fields}
    changes = {key: value for key, value in changes.items() if isinstance(value, str)}
    return fields | changes | ({"contexts": unpacked(fields["contexts"])} if "contexts" in fields else {})


def answers_of(fields: Mapping[str, Any], context: str) -> tuple[Answer, ...] | None:
    """The gold answers in any of the usual shapes: a text, objects with `text`, or parallel lists."""
    impossible, given = truth_of(fields.get("is_impossible"), "is_impossible"), fields.get("answer")
    if is_missing(given):
        return () if impossible else None
    starts = as_list(unpacked(fields.get("answer_start")))
    pairs: list[tuple[Any, Any]] = []
    for part in as_list(_answer_value(given, context)):
        if isinstance(part, dict):
            if MISPLACED in part:
                raise DataError(part[MISPLACED])
            part = {_plain(str(key)): value for key, value in part.items()}
            if "text" not in part:
                raise DataError("an answer needs a 'text'")
            own_starts = as_list(unpacked(part.get("answerstart", part.get("start"))))
            texts = as_list(_answer_value(part["text"], context))
            pairs += zip(texts, itertools.chain(own_starts, itertools.repeat(None)), strict=False)
        else:
            pairs.append((part, starts[len(pairs)] if len(pairs) < len(starts) else None))
    pairs = [pair for pair in pairs if not is_missing(pair[0])]
    texts = [text_of(typed_if_stored(text), "answer") for text, _ in pairs]
    answers = tuple(
        Answer(text, offset_of(pair[1])) for text, pair in zip(texts, pairs, strict=True) if not is_blank(text)
    )
    if impossible is False and not answers:
        raise DataError("'is_impossible' is false, but the answer is empty; fill it in, or mark the question")
    if impossible and any(answer.text in context for answer in answers):
        raise DataError("'is_impossible' is true, but an answer from the passage is given; clear one of the two")
    return () if impossible else answers


def _answer_value(value: Any, context: str) -> Any:
    """A text such as `[12]` that stands in the passage is the answer itself, and no list."""
    parsed = unpacked(value)
    return value if parsed is not value and parsed and folded(value) in folded(context) else parsed


def _filled(value: Any, field: str) -> str:
    if is_blank(text := text_of(value, field)):
        raise DataError(f"'{field}' is empty")
    return text


def _kind(value: Any) -> str:
    kinds = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "an object", str: "a string"}
    return "null" if value is None else kinds.get(type(value), type(value).__name__)
