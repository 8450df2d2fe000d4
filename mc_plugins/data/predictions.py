"""Predictions files: SQuAD's `{id: answer}`, or the lines that `predict` writes."""

import json
import logging
from collections import defaultdict, deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mc_plugins.data.json_text import parse_json
from mc_plugins.data.labelled import id_key, listed
from mc_plugins.data.text_files import open_text
from mc_plugins.errors import DataError
from mc_plugins.files import write_json
from mc_plugins.types import Example

logger = logging.getLogger(__name__)


def write_predictions(path: Path, examples: Sequence[Example], answers: Sequence[str]) -> None:
    """An id that repeats gets a list with one answer for each of its questions, so that none is lost."""
    by_id = defaultdict(list)
    for example, answer in zip(examples, answers, strict=True):
        by_id[id_key(example.id)].append(answer)
    write_json(path, {key: given if len(given) > 1 else given[0] for key, given in by_id.items()})


def read_predictions(location: str | Path, examples: Sequence[Example]) -> list[str | None]:
    """The answer to each example, or None. Those of a repeated id are handed out in order."""
    by_id: dict[str, deque[str | None]] = defaultdict(deque)
    for key, answer in _entries(location):
        if not isinstance(answer, str | None):
            raise DataError(f"{location}: the answer to {key} is not a string")
        by_id[key].append(answer)
    keys = [id_key(example.id) for example in examples]
    if by_id.keys().isdisjoint(keys):
        raise DataError(f"{location} answers none of the questions: its ids are {listed(list(by_id), 2) or 'missing'}")
    answers = [by_id[key].popleft() if len(by_id[key]) > 1 else next(iter(by_id[key]), None) for key in keys]
    if missing := [key for key, answer in zip(keys, answers, strict=True) if answer is None]:
        logger.warning("%s: %d questions have no prediction, and score 0: %s", location, len(missing), listed(missing))
    return answers


def _entries(location: str | Path) -> list[tuple[str, Any]]:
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
        # A record without an id is known by its number, as its example is.
        return [
            (id_key(n if each["id"] is None else each["id"]), each.get("answer")) for n, each in enumerate(records, 1)
        ]
    if len(records) != 1 or not isinstance(records[0], dict):
        raise DataError(f"{location} is neither an object of {{id: answer}} nor the output of `mcrun predict`")
    return [
        (key, each) for key, given in records[0].items() for each in (given if isinstance(given, list) else [given])
    ]
