"""SQuAD, JSON lines, MRQA, and the JSON of annotation tools."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from overrides import override

from mc_plugins.data.readers.annotations import is_label_studio_task, label_studio_row
from mc_plugins.data.readers.base import DatasetReader, TextReader
from mc_plugins.data.readers.fields import Row, Source
from mc_plugins.data.readers.values import as_list
from mc_plugins.errors import DataError
from mc_plugins.sources.json_text import parse_json
from mc_plugins.sources.limits import RECORD_SIZE
from mc_plugins.sources.text_files import has_bad_bytes, wrong_encoding
from mc_plugins.types import Json

_DOCUMENT_START = re.compile(r'\s*(\[\s*(\{|$)|\[\s*\]\s*$|\{\s*$|\{\s*("version"\s*:[^,]*,\s*)?"data"\s*:\s*\[)')
_OPEN_ENDED = re.compile(r'[,:\[{"]\s*$')
_WHOLE_RECORD = re.compile(r"\{.*\}\s*", re.DOTALL)
_NESTED_LISTS = ("data", "paragraphs", "qas")


@DatasetReader.register("doccano", yields=True)
@DatasetReader.register("label_studio", yields=True)
@DatasetReader.register("json")
class JsonReader(TextReader):
    """Any of the JSON formats, told apart by their content; also a plain list of records."""

    @override
    def parse_lines(self, lines: Iterator[str], label: str) -> Iterator[Row]:
        head: list[str] = []
        if self.is_document(_filled_lines(lines, head)):
            yield from self._document_rows("".join(itertools.chain(head, lines)), label)
        else:
            yield from self._line_rows(itertools.chain(head, lines))

    def is_document(self, lines: Iterator[str]) -> bool:
        """Whether a file is one JSON value, and not one to a line. It reads no further than it must."""
        first = next(lines, "")
        if _DOCUMENT_START.match(first):
            return True
        # A value that was cut off at the line's end goes on below, unless the next line is a record of its own.
        return bool(_OPEN_ENDED.search(first[-100:])) and not _WHOLE_RECORD.fullmatch(next(lines, "{}"))

    def _document_rows(self, text: str, label: str) -> Iterator[Row]:
        if has_bad_bytes(text):
            raise DataError(f"{label} is {wrong_encoding(self.encoding)}")
        try:
            document = parse_json(text)
        except DataError as error:
            advice = "; write several records as a list, or each on one line" if "Extra data" in str(error) else ""
            raise DataError(f"{label}: {error}{advice}") from error
        if isinstance(document, list):
            for number, record in enumerate(document, start=1):
                yield from self._walk(record, f"record {number}", {})
        else:
            yield from self._walk(document, "", {})

    def _line_rows(self, lines: Iterator[str]) -> Iterator[Row]:
        for number, line in enumerate(lines, start=1):
            if not line or line.isspace():
                continue
            try:
                RECORD_SIZE.check(len(line.rstrip("\r\n")), "the record")
                if has_bad_bytes(line):
                    raise DataError(wrong_encoding(self.encoding))
                record = parse_json(line.removeprefix("\ufeff"))  # Files joined end to end keep their BOMs.
            except DataError as error:
                yield Row(f"line {number}", {}, str(error))
                while line and not line.endswith(("\n", "\r")):
                    line = next(lines, "")
                continue
            if not (isinstance(record, dict) and record.keys() == {"header"}):
                yield from self._walk(record, f"line {number}", {})

    def _walk(self, node: Any, where: str, inherited: Json) -> Iterator[Row]:
        """Descends through SQuAD's and MRQA's lists, handing each question its passage and title."""
        if is_label_studio_task(node):
            yield label_studio_row(self.names, where or "record 1", node)
            return
        row = self.names.row(where or "record 1", node)
        nested = (
            None if row.problem or "question" in row.fields else next(filter(node.__contains__, _NESTED_LISTS), None)
        )
        if nested is None:
            source = Source([*inherited, *row.source.columns], [*inherited.values(), *row.source.cells])
            yield row._replace(fields=inherited | _with_detected_answers(row.fields, node), source=source)
        elif not isinstance(node[nested], list):
            yield Row(row.where, {}, f"'{nested}' must be a list")
        else:
            passed = inherited | {key: row.fields[key] for key in ("context", "title") if key in row.fields}
            for index, child in enumerate(node[nested]):
                yield from self._walk(child, f"{where}.{nested}[{index}]".lstrip("."), passed)


def _filled_lines(lines: Iterator[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        if line.strip():
            yield line


def _with_detected_answers(fields: Json, node: Any) -> Json:
    """MRQA lists every acceptable answer as text, and apart from them the places where some were found."""
    if not isinstance(node, dict) or "detected_answers" not in node:
        return fields
    try:
        places = {each["text"]: each["char_spans"][0][0] for each in reversed(node["detected_answers"])}
        texts = as_list(fields.get("answer") or [])
        texts += [text for text in reversed(places) if text not in texts]
        # Training takes the first answer, so those with a place go first.
        answers = [{"text": text, "answer_start": places.get(text)} for text in texts]
        answers.sort(key=lambda answer: answer["answer_start"] is None)
    except (TypeError, LookupError):
        return fields
    # Predictions for MRQA are keyed by `qid`.
    return fields | {"id": node.get("qid", fields.get("id")), "answer": answers}


@DatasetReader.register("squad")
class SquadReader(JsonReader):
    """SQuAD 1.1 and 2.0: one JSON document of articles, paragraphs and questions."""

    @override
    def is_document(self, lines: Iterator[str]) -> bool:
        return True


@DatasetReader.register("mrqa")
@DatasetReader.register("jsonl")
class JsonLinesReader(JsonReader):
    """One JSON object to a line: a question in Hugging Face's style, or an MRQA passage with its `qas`."""

    @override
    def is_document(self, lines: Iterator[str]) -> bool:
        return False
