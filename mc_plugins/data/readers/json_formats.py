"""SQuAD, JSON lines and MRQA."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, TextIO

from overrides import override

from mc_plugins.data.json_text import parse_json
from mc_plugins.data.readers.base import DatasetReader, RowReader
from mc_plugins.data.readers.fields import Row
from mc_plugins.data.text_files import label_of, open_text
from mc_plugins.errors import DataError
from mc_plugins.limits import RECORD_SIZE
from mc_plugins.types import Json

_DOCUMENT_START = re.compile(r'\s*(\[\s*(\{|$)|\[\s*\]\s*$|\{\s*$|\{\s*("version"\s*:[^,]*,\s*)?"data"\s*:\s*\[)')
_NESTED_LISTS = ("data", "paragraphs", "qas")


@DatasetReader.register("json")
class JsonReader(RowReader):
    """Any of the JSON formats, told apart by their content; also a plain list of records."""

    @override
    def rows(self, path: str) -> Iterator[Row]:
        with open_text(path, newline=None) as file:
            blank = 0
            while (first := file.readline(RECORD_SIZE.value + 1)).isspace():
                blank += 1
            if self.is_document(first):
                yield from self._document_rows("\n" * blank + first + file.read(), label_of(path))
            else:
                yield from self._line_rows(first, file, blank + 1)

    def is_document(self, first_line: str) -> bool:
        """Whether a file is one JSON value, and not one to a line."""
        return _DOCUMENT_START.match(first_line) is not None

    def _document_rows(self, text: str, label: str) -> Iterator[Row]:
        try:
            document = parse_json(text)
        except DataError as error:
            raise DataError(f"{label}: {error}") from error
        if isinstance(document, list):
            for number, record in enumerate(document, start=1):
                yield from self._walk(record, f"record {number}", {})
        else:
            yield from self._walk(document, "", {})

    def _line_rows(self, first: str, file: TextIO, first_number: int) -> Iterator[Row]:
        limit = RECORD_SIZE.value
        lines = itertools.chain([first], iter(lambda: file.readline(limit + 1), ""))
        for number, line in enumerate(lines, start=first_number):
            if not line or line.isspace():
                continue
            try:
                RECORD_SIZE.check(len(line.rstrip("\n")), "the record")
                record = parse_json(line.removeprefix("\ufeff"))  # Files joined end to end keep their BOMs.
            except DataError as error:
                yield Row(f"line {number}", {}, str(error))
                while line and not line.endswith("\n"):
                    line = file.readline(limit)
                continue
            if not (isinstance(record, dict) and record.keys() == {"header"}):
                yield from self._walk(record, f"line {number}", {})

    def _walk(self, node: Any, where: str, inherited: Json) -> Iterator[Row]:
        """Descends through SQuAD's and MRQA's lists, handing each question its passage and title."""
        row = self.names.row(where or "record 1", node)
        nested = (
            None if row.problem or "question" in row.fields else next(filter(node.__contains__, _NESTED_LISTS), None)
        )
        if nested is None:
            yield row._replace(fields=inherited | _with_detected_answers(row.fields, node))
        elif not isinstance(node[nested], list):
            yield Row(row.where, {}, f"'{nested}' must be a list")
        else:
            passed = inherited | {key: row.fields[key] for key in ("context", "title") if key in row.fields}
            for index, child in enumerate(node[nested]):
                yield from self._walk(child, f"{where}.{nested}[{index}]".lstrip("."), passed)


def _with_detected_answers(fields: Json, node: Any) -> Json:
    """MRQA lists every acceptable answer as text, and apart from them the places where some were found."""
    if not isinstance(node, dict) or "detected_answers" not in node:
        return fields
    try:
        found = [{"text": each["text"], "answer_start": each["char_spans"][0][0]} for each in node["detected_answers"]]
        places = {answer["text"]: answer["answer_start"] for answer in reversed(found)}
        accepted = [{"text": text, "answer_start": places.get(text)} for text in fields.get("answer") or []]
    except (TypeError, LookupError):
        return fields
    # Predictions for MRQA are keyed by `qid`.
    return fields | {"id": node.get("qid", fields.get("id")), "answer": accepted or found}


@DatasetReader.register("squad")
class SquadReader(JsonReader):
    """SQuAD 1.1 and 2.0: one JSON document of articles, paragraphs and questions."""

    @override
    def is_document(self, first_line: str) -> bool:
        return True


@DatasetReader.register("mrqa")
@DatasetReader.register("jsonl")
class JsonLinesReader(JsonReader):
    """One JSON object to a line: a question in Hugging Face's style, or an MRQA passage with its `qas`."""

    @override
    def is_document(self, first_line: str) -> bool:
        return False
