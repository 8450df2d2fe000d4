"""Predictions files: SQuAD's `{id: answer}`, or the lines and tables that `predict` writes."""

import functools
import json
import logging
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mc_plugins.data.readers import AutoReader, DatasetReader
from mc_plugins.data.readers.answers.answer_tables import TABLE_ENDINGS, added_cells
from mc_plugins.data.readers.base import RowReader
from mc_plugins.data.readers.labelled import id_key, listed
from mc_plugins.data.readers.placing import place_answer
from mc_plugins.data.readers.tables import PREDICTED_ANSWER
from mc_plugins.data.readers.values import as_list, single
from mc_plugins.data.text.normal_form import folded
from mc_plugins.data.text.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.sources.files import write_json
from mc_plugins.sources.json_text import parse_json
from mc_plugins.sources.text_files import open_text
from mc_plugins.types import Answer, Example, Json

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
    """The answer to each example, or None. `reader` is that of the data, whose columns a table of answers repeats."""
    if _is_table(str(location)):
        columns = reader.names.columns if isinstance(reader, RowReader) else {}
        answers = _from_table(str(location), examples, AutoReader(columns))
    else:
        answers = _from_json(location, examples)
    # `predict` gives an error for an empty question or passage, where `evaluate` gets an empty answer.
    answers = ["" if is_blank(e.question) or is_blank(e.context) else a for e, a in zip(examples, answers, strict=True)]
    if missing := [id_key(example.id) for example, answer in zip(examples, answers, strict=True) if answer is None]:
        logger.warning("%s: %d questions have no prediction, and score 0: %s", location, len(missing), listed(missing))
    return answers


def _is_table(location: str) -> bool:
    return location.lower().removesuffix(".gz").endswith(TABLE_ENDINGS)


def _from_table(location: str, examples: Sequence[Example], reader: AutoReader) -> list[str | None]:
    """A row holds its question and passage, so it is joined by those, however the table was sorted or filtered."""
    key_of = functools.cache(folded)
    given: dict[tuple[str, str], str] = {}
    for row in reader.rows(location):
        if row.is_record and (added := added_cells(row.source)) and not added["error"]:
            context = single(row.fields.get("context") or row.fields.get("contexts"))
            given[key_of(str(row.fields["question"])), key_of(str(context))] = added[PREDICTED_ANSWER]
    answers: list[str | None] = []
    for example in examples:
        answer = given.get((key_of(example.question), key_of(example.context)))
        if answer and answer not in example.context:  # A spreadsheet or pandas has made a number of it.
            answer = place_answer(Answer(answer), example.context).text
        answers.append(answer)
    if all(answer is None for answer in answers):
        raise DataError(
            f"{location} has no '{PREDICTED_ANSWER}' for any of the questions; did `mcrun predict` write it?"
        )
    return answers


def _from_json(location: str | Path, examples: Sequence[Example]) -> list[str | None]:
    """Joins by id, or by the record's number where there is none.

    Of a repeated id, each question gets the answer with its number, or else the next in order.
    """
    by_id: dict[str, deque[_Entry]] = defaultdict(deque)
    by_record: dict[tuple[str, int | None], _Entry] = {}
    for entry in _json_entries(location):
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
        is_by_number = found and found.record and key == str(found.record)
        if found and is_by_number and found.answer and found.answer not in example.context:
            raise DataError(f"{location}: the answer to record {key} is not in its passage; is it for other data?")
        answers.append(found.answer if found else None)
    return answers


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
