"""The contract of a reader, and the part that the shipped readers share."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator

from overrides import override

from mc_plugins.config import Registrable
from mc_plugins.data.readers.fields import Field, FieldNames, Row, answers_of, text_of
from mc_plugins.data.text_files import label_of
from mc_plugins.data.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.limits import RECORD_SIZE
from mc_plugins.types import Example

logger = logging.getLogger(__name__)

_TEXTS = ("question", "context")


class DatasetReader(Registrable, ABC):
    """Reads examples as text. Offsets may be rough or missing: they are mended afterwards."""

    default_type = "auto"

    @abstractmethod
    def read(self, path: str) -> Iterator[Example]: ...

    def rows(self, path: str) -> Iterator[Row]:
        """The records for `predict`, where a bad one must not end the file."""
        for number, example in enumerate(self.read(path), start=1):
            yield Row(f"record {number}", {"id": example.id, "question": example.question, "context": example.context})


class RowReader(DatasetReader):
    """A format made of records with named fields. `columns` maps a field to its name in the file."""

    def __init__(self, columns: dict[Field, str] | None = None) -> None:
        self.names = FieldNames(columns)

    @abstractmethod
    @override
    def rows(self, path: str) -> Iterator[Row]: ...

    @override
    def read(self, path: str) -> Iterator[Example]:
        for row in self.rows(path):
            try:
                example = _example_of(row)
            except DataError as error:
                raise DataError(f"{label_of(path)}, {row.where}: {error}") from error
            is_incomplete = is_blank(example.question) or is_blank(example.context)
            if is_incomplete and not example.answers:  # A footer or a note, which must not pass for unanswerable.
                logger.warning("%s, %s: passed over, with no answer and no question or passage", path, row.where)
                continue
            if is_incomplete:
                logger.warning("%s, %s: the question or passage is empty, so it scores 0", path, row.where)
            yield example


def _example_of(row: Row) -> Example:
    fields = row.fields
    if row.problem:
        raise DataError(row.problem)
    if fields.get("contexts") is not None:
        raise DataError("'contexts' is for prediction; training and scoring take one 'context' a question")
    # A null is an empty value in a record that is otherwise sound; an absent field is another format.
    question, context = (text_of("" if fields.get(key, 0) is None else fields.get(key), key) for key in _TEXTS)
    RECORD_SIZE.check(len(question) + len(context), "the record")
    title = fields.get("title")
    return Example(
        fields.get("id"), question, context, answers_of(fields), text_of(str(title), "title") if title else None
    )
