"""Reading examples for training or scoring, with their answers' offsets mended and every oddity counted."""

import dataclasses
import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mc_plugins.data.readers import AutoReader, DatasetReader
from mc_plugins.data.readers.in_memory import InMemoryReader
from mc_plugins.data.readers.placing import place_answer
from mc_plugins.errors import DataError
from mc_plugins.sources.text_files import is_file, label_of
from mc_plugins.types import Example, Place

logger = logging.getLogger(__name__)


class Dataset(NamedTuple):
    """`moved` counts offsets that missed their text; `lost` has the places of answers that are not in their passage."""

    examples: list[Example]
    moved: int
    lost: list[str]


def read_dataset(location: str | Path, reader: DatasetReader | None = None, labelled: bool = True) -> Dataset:
    label = label_of(location)
    examples, lost, moved = [], [], 0
    passages: dict[str, str] = {}  # Formats that repeat a passage for each question then hold it once.
    reader = reader or AutoReader()
    for number, example in enumerate(reader.read(str(location)), start=1):
        place = example.place or Place(number, f"record {number}")
        identity = place.number if example.id is None else example.id
        answers = example.answers
        if answers is None and labelled:
            raise DataError(f"{label}, {place.where}: it has no answers, and {_what_is_needed(reader, str(location))}")
        if answers:
            placed = tuple(place_answer(answer, example.context) for answer in answers)
            moved += sum(
                None not in (old.start, new.start) and old != new for old, new in zip(answers, placed, strict=True)
            )
            if all(answer.start is None for answer in placed):
                lost.append(place.where)
            answers = placed
        context = passages.setdefault(example.context, example.context)
        examples.append(dataclasses.replace(example, id=identity, context=context, answers=answers, place=place))
    if not examples:
        raise DataError(f"{label}: there are no questions")
    if moved:
        logger.warning("%s: moved %d answer offsets that missed their text", label, moved)
    if lost:
        logger.warning(
            "%s: %d answers are nowhere in their passage; they are scored but not trained on: %s",
            label,
            len(lost),
            listed(lost),
        )
    # A run's log keeps these notices, so they name places and none of the data.
    places = defaultdict(list)
    for example in examples:
        places[id_key(example.id)].append(example.place.where if example.place else "")
    if repeated := [each[1] for each in places.values() if len(each) > 1]:
        logger.warning(
            "%s: %d ids repeat; each question is scored against its own answers: %s",
            label,
            len(repeated),
            listed(repeated),
        )
    return Dataset(examples, moved, lost)


def _what_is_needed(reader: DatasetReader, location: str) -> str:
    can_reread = not isinstance(reader, InMemoryReader) and is_file(location)
    first = next((row for row in reader.rows(location) if row.is_record), None) if can_reread else None
    if first is None or "answer" in first.fields:
        return "this needs an 'answer'; for a question that has none, give an empty list."
    columns = ", ".join(map(repr, first.source.columns))
    return f"this needs an 'answer'. Found the columns: {columns}; rename one, or map dataset_reader.columns."


def id_key(identity: Any) -> str:
    """An id as the key of a predictions file."""
    return identity if isinstance(identity, str) else json.dumps(identity)


def checksum(examples: Iterable[Example]) -> str:
    """SHA-256 of the questions, passages and answers, which is the same however the file was packed."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps([example.question, example.context, example.answers, example.title]).encode())
    return digest.hexdigest()


def listed(items: Sequence[Any], most: int = 5) -> str:
    return ", ".join(map(str, items[:most])) + (f" and {len(items) - most:,} more" if len(items) > most else "")
