"""Reading examples for training or scoring, with their answers' offsets mended and every oddity counted."""

import dataclasses
import hashlib
import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mc_plugins.data.readers import AutoReader, DatasetReader
from mc_plugins.data.text_files import is_file, label_of
from mc_plugins.errors import DataError
from mc_plugins.types import Answer, Example

logger = logging.getLogger(__name__)

_ANY_QUOTE = {ord(sign): f"[{kind}]" for kind in ("'‘’", '"“”') for sign in kind}


class Dataset(NamedTuple):
    """`moved` counts offsets that missed their text; `lost` lists the questions with no answer in their passage."""

    examples: list[Example]
    moved: int
    lost: list[Any]


def read_dataset(location: str | Path, reader: DatasetReader | None = None, labelled: bool = True) -> Dataset:
    label = label_of(location)
    examples, lost, moved = [], [], 0
    passages: dict[str, str] = {}  # Formats that repeat a passage for each question then hold it once.
    reader = reader or AutoReader()
    for number, example in enumerate(reader.read(str(location)), start=1):
        identity = number if example.id is None else example.id
        answers = example.answers
        if answers is None and labelled:
            header = next(reader.rows(str(location))).header if is_file(str(location)) else ()
            found = f" Found the columns: {', '.join(map(repr, header))}; rename one, or map dataset_reader.columns."
            raise DataError(
                f"{label}: question {identity} has no answers, and this needs an 'answer'.{found * bool(header)}"
            )
        if answers:
            placed = tuple(place_answer(answer, example.context) for answer in answers)
            moved += sum(
                None not in (old.start, new.start) and old != new for old, new in zip(answers, placed, strict=True)
            )
            if all(answer.start is None for answer in placed):
                lost.append(identity)
            answers = placed
        context = passages.setdefault(example.context, example.context)
        examples.append(dataclasses.replace(example, id=identity, context=context, answers=answers))
    if not examples:
        raise DataError(f"{label} holds no questions")
    if moved:
        logger.warning("%s: moved %d answer offsets to the nearest occurrence of their text", label, moved)
    if lost:
        logger.warning(
            "%s: %d answers are nowhere in their passage; they are scored but not trained on: %s",
            label,
            len(lost),
            listed(lost),
        )
    if repeated := [key for key, count in Counter(id_key(example.id) for example in examples).items() if count > 1]:
        logger.warning(
            "%s: %d ids repeat; each question is scored against its own answers: %s",
            label,
            len(repeated),
            listed(repeated),
        )
    return Dataset(examples, moved, lost)


def place_answer(answer: Answer, context: str) -> Answer:
    """Points an answer at the occurrence of its text that is nearest to its offset.

    Without an offset, a whole word wins over a part of one. Failing an exact occurrence, spacing, quotes
    and letter case may differ, and the answer takes the passage's spelling.
    """
    if answer.start is not None and answer.start >= 0 and context.startswith(answer.text, answer.start):
        return answer
    exact = re.escape(answer.text.strip())
    loose = "(?i:" + r"\s+".join(map(re.escape, answer.text.split())).translate(_ANY_QUOTE) + ")"
    whole = [rf"(?<!\w){pattern}(?!\w)" for pattern in (exact, loose)]
    for pattern in [exact, loose] if answer.start is not None and answer.start >= 0 else [*whole, exact, loose]:
        if found := [match.span(1) for match in re.finditer(f"(?=({pattern}))", context)]:
            start, end = min(found, key=lambda span: abs(span[0] - (answer.start or 0)))
            return Answer(context[start:end], start)
    return Answer(answer.text)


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
