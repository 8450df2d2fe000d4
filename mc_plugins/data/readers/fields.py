"""What the fields of a record mean, whichever format it came in."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from mc_plugins.data.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.limits import RECORD_SIZE
from mc_plugins.types import Answer, Json, Question

Field: TypeAlias = Literal["id", "question", "context", "contexts", "answer", "answer_start", "is_impossible", "title"]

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
_FIELD_OF_NAME = {name.replace("_", ""): field for field, names in NAMES.items() for name in names}
_SEPARATORS = re.compile(r"[\W_]+")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TRUTH = dict.fromkeys(["true", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "no", "n", "0", "0.0", "", "none"], False
)


class Row(NamedTuple):
    """One record of a file, by field. A record that could not be parsed has a `problem` instead."""

    where: str
    fields: Json
    problem: str | None = None
    header: Sequence[str] = ()


def _plain(name: str) -> str:
    return _SEPARATORS.sub("", name.casefold())


class FieldNames:
    """Tells which field a key or column holds, whatever its case and spacing. `columns` settles a field's name."""

    def __init__(self, columns: Mapping[Field, str] | None = None) -> None:
        self.columns = dict(columns or {})
        self._fields = {name: field for name, field in _FIELD_OF_NAME.items() if field not in self.columns}
        self._fields |= {_plain(name): field for field, name in self.columns.items()}

    def field_of(self, name: str) -> Field | None:
        return self._fields.get(_plain(name))

    def row(self, where: str, record: Any) -> Row:
        try:
            return Row(where, self.fields(record))
        except DataError as error:
            return Row(where, {"id": record.get("id")} if isinstance(record, dict) else {}, str(error))

    def fields(self, record: Any) -> Json:
        if not isinstance(record, dict):
            raise DataError(f"a record must be an object with 'question' and 'context', not {_kind(record)}")
        fields: Json = {}
        keys: dict[str, str] = {}
        for key, value in record.items():
            field = self.field_of(str(key))
            if field is None or (field in fields and value is None):
                continue
            if fields.get(field) is not None and field == "context" and value != fields[field]:
                raise DataError(f"'{keys[field]}' and '{key}' differ; give one of them")
            # Of two names for a field, such as `id` and `qid`, the usual one wins in any order.
            if fields.get(field) is None or key == NAMES[field][0]:
                fields[field], keys[field] = value, key
        return fields


def question_of(fields: Mapping[str, Any]) -> Question:
    """The question that a record asks, or an error that names the field at fault."""
    question = _filled(fields.get("question"), "question")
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
    if not isinstance(value, str):
        raise DataError(f"'{field}' is missing" if value is None else f"'{field}' must be a string, not {_kind(value)}")
    if not value.isascii() and _SURROGATE.search(value):
        raise DataError(f"'{field}' holds half of a surrogate pair, which is not text")
    return value


def answers_of(fields: Mapping[str, Any]) -> tuple[Answer, ...] | None:
    """The gold answers in any of the usual shapes: a text, objects with `text`, or parallel lists."""
    impossible = _TRUTH.get(str(fields.get("is_impossible")).strip().lower())
    if impossible is None:
        raise DataError(f"'is_impossible' must be true or false, not {fields['is_impossible']!r}")
    given = fields.get("answer")
    if impossible:
        return ()
    if given is None:
        return None
    answers: list[Answer] = []
    for part in _as_list(given if isinstance(given, list | dict) else [given]):
        if isinstance(part, dict):
            part = {_plain(str(key)): value for key, value in part.items()}
            if "text" not in part:
                raise DataError("an answer needs a 'text'")
            texts, starts = _as_list(part["text"]), _as_list(part.get("answerstart"))
        else:
            texts, starts = [part], _as_list(fields.get("answer_start"))[len(answers) :]
        for text, start in zip(texts, starts + [None] * len(texts), strict=False):
            if isinstance(text, int | float) and not isinstance(text, bool):
                text = str(text)
            if not is_blank(text_of(text, "answer")):
                answers.append(Answer(text, _offset(start)))
    return tuple(answers)


def _filled(value: Any, field: str) -> str:
    if is_blank(text := text_of(value, field)):
        raise DataError(f"'{field}' is empty")
    return text


def _offset(value: Any) -> int | None:
    if value is None or str(value).strip().lower() in ("", "na", "n/a", "nan", "null", "none", "-"):
        return None
    # A spreadsheet may add a thousands separator or a zero fraction.
    number = re.fullmatch(r"([+-]?\d{1,3}(?:[,. '\xa0\u202f]\d{3})+|[+-]?\d{1,15})(?:[.,]0{1,2})?", str(value).strip())
    if number is None and re.fullmatch(r"\d(\.\d+)?[eE]\+?0?\d", str(value)):
        return round(float(value))
    if number is None:
        raise DataError(f"'answer_start' must be a whole number, not {value!r}")
    return int(re.sub(r"[^\d-]", "", number[1]))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _kind(value: Any) -> str:
    kinds = {bool: "a boolean", int: "a number", float: "a number", list: "a list", dict: "an object", str: "a string"}
    return "null" if value is None else kinds.get(type(value), type(value).__name__)
