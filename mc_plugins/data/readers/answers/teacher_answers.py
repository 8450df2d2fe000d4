"""The file of a teacher's answers: a header, then a JSON line for each question in order. It holds no text."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mc_plugins.data.readers.labelled import checksum
from mc_plugins.errors import DataError
from mc_plugins.types import Answer, Example, Json, TeacherAnswer

_KIND, _VERSION = "teacher_answers", 1


class StoredAnswers(NamedTuple):
    """`size` counts the bytes of the whole lines. A kill may have left part of another behind them."""

    header: Json
    lines: list[Json]
    size: int


def header_for(examples: Sequence[Example], teacher: str, teacher_checksum: str | None) -> Json:
    return {_KIND: _VERSION, **_data_of(examples), "teacher": teacher, "teacher_sha256": teacher_checksum}


def read_answers(path: Path, examples: Sequence[Example]) -> StoredAnswers:
    """As many answers as the file has, if they are for these questions."""
    data = path.read_bytes()
    size = data.rfind(b"\n") + 1
    try:
        header, *lines = map(json.loads, data[:size].splitlines())
    except ValueError as error:
        raise DataError(f"{path} is damaged, or is not a file of a teacher's answers") from error
    if not isinstance(header, dict) or header.get(_KIND) != _VERSION:
        raise DataError(f"{path} is not a file of a teacher's answers that this release can read")
    if not _data_of(examples).items() <= header.items():
        raise DataError(f"{path} has a teacher's answers for other data; delete it, or name another file")
    return StoredAnswers(header, lines, size)


def with_teacher_answers(examples: Sequence[Example], path: Path) -> list[Example]:
    """A question without a gold answer takes the teacher's best one. So do all, if none has an answer."""
    lines = read_answers(path, examples).lines
    if len(lines) != len(examples):
        raise DataError(f"{path} answers {len(lines):,} of {len(examples):,} questions; run mcrun distill again")
    has_labels = any(example.answers for example in examples)
    try:
        return [
            _taught(example, line, is_label=example.answers is None or not has_labels)
            for example, line in zip(examples, lines, strict=True)
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"{path} is damaged ({error!r})") from error


def _taught(example: Example, line: Json, is_label: bool) -> Example:
    starts, ends = (tuple((int(offset), float(chance)) for offset, chance in line[key]) for key in ("starts", "ends"))
    example = dataclasses.replace(example, teacher=TeacherAnswer(starts, ends, float(line["no_answer"]), is_label))
    if not is_label:
        return example
    start, end = line["answer"]
    return dataclasses.replace(example, answers=() if start is None else (Answer(example.context[start:end], start),))


def _data_of(examples: Sequence[Example]) -> Json:
    """Gold answers are left out, so that labels may be added to the data later."""
    asked = (Example(None, example.question, example.context) for example in examples)
    return {"questions": len(examples), "data_sha256": checksum(asked)}
