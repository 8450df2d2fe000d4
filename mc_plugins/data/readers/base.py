"""The contract of a reader, and the part that the shipped readers share."""

import copy
import functools
import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

from overrides import override

from mc_plugins.config import Registrable
from mc_plugins.data.readers.annotations import NOT_ANNOTATED, with_marked_spans
from mc_plugins.data.readers.fields import Field, FieldNames, Row, Source, answers_of, text_of, with_texts_unpacked
from mc_plugins.data.readers.values import single
from mc_plugins.data.text.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.sources.limits import RECORD_SIZE
from mc_plugins.sources.text_files import label_of, open_text, wrong_encoding
from mc_plugins.types import Example, Place

logger = logging.getLogger(__name__)

_TEXTS = ("question", "context")


class DatasetReader(Registrable, ABC):
    """Reads examples as text. Offsets may be rough or missing: they are mended afterwards."""

    default_type = "auto"
    scores_only_found = False
    """Whether the labels correct a table that left empty what was not found, so that scoring must do the same."""

    @abstractmethod
    def read(self, path: str) -> Iterator[Example]: ...

    def rows(self, path: str) -> Iterator[Row]:
        """The records for `predict`, where a bad one must not end the file."""
        for number, example in enumerate(self.read(path), start=1):
            fields = {"id": example.id, "question": example.question, "context": example.context}
            yield Row(f"record {number}", fields, source=Source(list(fields), list(fields.values())), number=number)

    def without_contexts(self) -> Self:
        """For questions that are asked of an index, and so need no passage."""
        return self


class RowReader(DatasetReader):
    """A format made of records with named fields. `columns` maps a field to its name in the file."""

    _needs_passages = True

    def __init__(self, columns: dict[Field, str | None] | None = None, encoding: str | None = None) -> None:
        self.names = FieldNames(columns)
        self.encoding = encoding

    @abstractmethod
    def parse(self, path: str) -> Iterator[Row]:
        """The file's rows, which need no numbers yet."""

    @override
    def without_contexts(self) -> Self:
        reader = copy.copy(self)
        reader.names, reader._needs_passages = FieldNames(self.names.columns | {"context": None}), False
        return reader

    @override
    def rows(self, path: str) -> Iterator[Row]:
        numbers = itertools.count(1)
        for row in self.parse(path):
            if row.is_record:
                row = with_marked_spans(row._replace(fields=with_texts_unpacked(row.fields), number=next(numbers)))
            yield row

    @override
    def read(self, path: str) -> Iterator[Example]:
        label, unanswered, unlabelled = label_of(path), 0, 0
        for row in self.rows(path):
            if not row.is_record:
                continue
            if row.fields.get(NOT_ANNOTATED):
                unlabelled += 1
                continue
            try:
                example = _example_of(row if self._needs_passages else _with_any_passage(row))
            except DataError as error:
                raise DataError(f"{label}, {row.where}: {error}") from error
            is_incomplete = is_blank(example.question) or (self._needs_passages and is_blank(example.context))
            if is_incomplete and not example.answers:  # A footer or a note, which must not pass for unanswerable.
                logger.warning("%s, %s: skipped, since it has no answer and no question or passage", label, row.where)
                continue
            if is_incomplete:
                logger.warning("%s, %s: the question or passage is empty, so it scores 0", label, row.where)
            is_empty_cell = isinstance(row.fields.get("answer"), str) and is_blank(row.fields["answer"])
            unanswered += is_empty_cell and "is_impossible" not in row.fields
            yield example
        if unanswered:
            logger.warning("%s: %d rows have an empty answer, and count as unanswerable", label, unanswered)
        if unlabelled:
            logger.warning("%s: skipped %d records that nobody has annotated", label, unlabelled)


class TextReader(RowReader):
    """A format that is read line by line, so that a bad byte costs one record."""

    @abstractmethod
    def parse_lines(self, lines: Iterator[str], label: str) -> Iterator[Row]:
        """Each line keeps its ending. One that is past the limit of a record comes in several pieces."""

    @override
    def parse(self, path: str) -> Iterator[Row]:
        with open_text(path, self.encoding, errors="surrogateescape") as file:
            lines = iter(functools.partial(file.readline, RECORD_SIZE.value + 2), "")
            first = next(lines, "")
            if "\0" in first:  # As UTF-16 looks when it is read as UTF-8. No line of it could be used.
                raise DataError(f"{label_of(path)} is {wrong_encoding(self.encoding)}")
            yield from self.parse_lines(itertools.chain([first], lines), label_of(path))


def _with_any_passage(row: Row) -> Row:
    return row._replace(fields=row.fields | {"context": str(row.fields.get("context") or ""), "contexts": None})


def _example_of(row: Row) -> Example:
    fields = row.fields
    if row.problem:
        raise DataError(row.problem)
    if fields.get("contexts") is not None:
        if fields.get("context") is not None or not isinstance(single(fields["contexts"]), str):
            raise DataError("'contexts' is for prediction; training and scoring take one 'context' a question")
        fields = fields | {"context": fields["contexts"]}
    # A null is an empty value in a record that is otherwise sound; an absent field is another format.
    question, context = (text_of("" if fields.get(key, 0) is None else fields.get(key), key) for key in _TEXTS)
    RECORD_SIZE.check(len(question) + len(context), "the record")
    title = text_of(str(fields["title"]), "title") if fields.get("title") else None
    answers = answers_of(fields, context)
    return Example(fields.get("id"), str(question), str(context), answers, title, Place(row.number or 0, row.where))
