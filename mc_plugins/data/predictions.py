"""Predictions files: SQuAD's `{id: answer}`, or the lines and tables that `predict` writes."""

import json
import logging
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mc_plugins.data.answer_tables import TABLE_ENDINGS, added_cells
from mc_plugins.data.json_text import parse_json
from mc_plugins.data.labelled import id_key, listed
from mc_plugins.data.readers import AutoReader, DatasetReader
from mc_plugins.data.readers.base import RowReader
from mc_plugins.data.readers.fields import Field
from mc_plugins.data.readers.tables import PREDICTED_ANSWER
from mc_plugins.data.readers.values import as_list, offset_of
from mc_plugins.data.text_files import open_text
from mc_plugins.data.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.files import write_json
from mc_plugins.types import Example, Json

logger = logging.getLogger(__name__)


def write_predictions(path: Path, examples: Sequence[Example], answers: Sequence[str]) -> None:
    """An id that repeats gets a list with one answer for each of its questions, so that none is lost."""
    by_id = defaultdict(list)
    for example, answer in zip(examples, answers, strict=True):
        by_id[id_key(example.id)].append(answer)
    write_json(path, {key: given if len(given) > 1 else given[0] for key, given in by_id.items()})


class _Entry(NamedTuple):
    """`record` is the number of the question in its file, where the predictions say it."""

    key: str
    answer: Any
    record: int | None = None


def read_predictions(
    location: str | Path, examples: Sequence[Example], reader: DatasetReader | None = None
) -> list[str | None]:
    """The answer to each example, or None.

    They are joined by id, or by the record's number where there is none. Of a repeated id, each question gets the
    answer with its number, or else the next in order. `reader` is that of the data, whose columns a table repeats.
    """
    columns = reader.names.columns if isinstance(reader, RowReader) else {}
    by_id: dict[str, deque[_Entry]] = defaultdict(deque)
    by_record: dict[tuple[str, int | None], _Entry] = {}
    for entry in _table_entries(location, columns) or _json_entries(location):
        if not isinstance(entry.answer, str | None):
            raise DataError(f"{location}: the answer to {entry.key} is not a string")
        if entry.record and by_record.setdefault((entry.key, entry.record), entry) != entry:
            raise DataError(f"{location} has two different answers to record {entry.record}; is it from two inputs?")
        by_id[entry.key].append(entry)
    keys = [id_key(example.id) for example in examples]
    if by_id.keys().isdisjoint(keys):
        raise DataError(f"{location} answers none of the questions: its ids are {listed(list(by_id), 2) or 'missing'}")
    answers, uses = [], Counter(keys)
    for key, example in zip(keys, examples, strict=True):
        given, found = by_id[key], by_record.get((key, example.place.number if example.place else None))
        if found is None and given and not (uses[key] > 1 and given[0].record):
            found = given.popleft() if len(given) > 1 else given[0]
        if found and found.record and found.answer and found.answer not in example.context:
            raise DataError(
                f"{location}: the answer to record {found.record} is not in its passage; is it for other data?"
            )
        # `predict` gives an error for an empty question or passage, where `evaluate` gets an empty answer.
        is_empty = is_blank(example.question) or is_blank(example.context)
        answers.append("" if is_empty else found.answer if found else None)
    if missing := [key for key, answer in zip(keys, answers, strict=True) if answer is None]:
        logger.warning("%s: %d questions have no prediction, and score 0: %s", location, len(missing), listed(missing))
    return answers


def _table_entries(location: str | Path, columns: dict[Field, str]) -> list[_Entry]:
    if Path(location).suffix.lower() not in TABLE_ENDINGS:
        return []
    entries = []
    for row in AutoReader(columns).rows(str(location)):
        if row.is_record and (added := added_cells(row.source)) and added["record"]:
            record = offset_of(added["record"])
            answer = None if added["error"] else str(added[PREDICTED_ANSWER])
            entries.append(_Entry(id_key(row.fields.get("id") or record), answer, record))
    return entries


def _json_entries(location: str | Path) -> list[_Entry]:
    with open_text(location) as file:
        text = file.read()
    try:
        _, end = json.JSONDecoder().raw_decode(text.strip())
        is_one_value = end == len(text.strip())
    except (ValueError, RecursionError):
        is_one_value = True
    records = []
    for number, part in enumerate([text] if is_one_value else text.split("\n"), start=1):
        try:
            records += [parse_json(part)] if part.strip() else []
        except DataError as error:
            raise DataError(f"{location}{'' if is_one_value else f', line {number}'}: {error}") from error
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    if records and all(
        isinstance(each, dict) and "id" in each and each.keys() & {"answer", "error"} for each in records
    ):
        return [_line_entry(each, position) for position, each in enumerate(records, start=1)]
    if len(records) != 1 or not isinstance(records[0], dict):
        raise DataError(f"{location} is neither an object of {{id: answer}} nor the output of `mcrun predict`")
    return [_Entry(key, answer) for key, given in records[0].items() for answer in as_list(given)]


def _line_entry(line: Json, position: int) -> _Entry:
    """A record without an id is known by its number, as its example is. The server's lists leave that out."""
    record = line["record"] if isinstance(line.get("record"), int) else None
    return _Entry(id_key(record or position) if line["id"] is None else id_key(line["id"]), line.get("answer"), record)
