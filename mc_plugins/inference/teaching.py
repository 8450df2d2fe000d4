"""Asking a teacher once, into a file that a kill leaves ready to go on with."""

import json
import logging
import os
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mc_plugins.backends.runtime import Runtime
from mc_plugins.data.readers.answers.teacher_answers import header_for, read_answers
from mc_plugins.errors import DataError
from mc_plugins.inference.evaluation import questions_of
from mc_plugins.inference.loading import load_model
from mc_plugins.inference.model_names import model_checksum
from mc_plugins.inference.passages import KnownPassages
from mc_plugins.inference.predictor import Job, Predictor, read_to_the_end
from mc_plugins.inference.probabilities import probabilities_of
from mc_plugins.sources.files import write_text
from mc_plugins.types import DeviceName, Example, Json, device_name

logger = logging.getLogger(__name__)

EDGES_KEPT = 16
"""How many of the likeliest starts, and of the likeliest ends, are kept for a question."""

_QUESTIONS_A_WRITE = 256
_CHARACTERS_A_WRITE = 1_000_000
_LEAST_CHANCE = 1e-4
_SECONDS_BETWEEN_LINES = 60


def teach(teacher: str, examples: Sequence[Example], path: Path, device: DeviceName, replace: bool) -> None:
    """Adds the answers that the file lacks. With `replace`, one of other data or another teacher is started again."""
    header = header_for(examples, teacher, model_checksum(teacher))
    try:
        done, size = _answered(path, examples, header)
    except DataError:
        if not replace:
            raise
        done, size = 0, 0
    if done == len(examples):
        logger.info("%s has all of the teacher's answers already", path)
        return
    predictor = load_model(teacher, runtime=Runtime(device_name(device))).predictor
    if size:
        os.truncate(path, size)
    else:
        write_text(path, json.dumps(header) + "\n")
    logger.info("%s answers %s questions, into %s", teacher, f"{len(examples) - done:,}", path)
    last_line = time.monotonic()
    with path.open("a", encoding="utf-8", newline="") as file:
        while done < len(examples):
            chunk = _next_chunk(examples, done)
            file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in _answers(predictor, chunk))
            file.flush()
            os.fsync(file.fileno())
            done += len(chunk)
            if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                last_line = time.monotonic()
                logger.info("the teacher has answered %s of %s questions", f"{done:,}", f"{len(examples):,}")


def _answered(path: Path, examples: Sequence[Example], header: Json) -> tuple[int, int]:
    """How many questions the file answers, and the bytes that those take."""
    if not path.exists():
        return 0, 0
    stored = read_answers(path, examples)
    identity = "teacher_sha256" if header["teacher_sha256"] else "teacher"
    if stored.header.get(identity) != header[identity]:
        raise DataError(f"{path} has the answers of another teacher; delete it, or name another file")
    return len(stored.lines), stored.size


def _next_chunk(examples: Sequence[Example], first: int) -> Sequence[Example]:
    chunk = examples[first : first + _QUESTIONS_A_WRITE]
    characters = np.cumsum([len(example.context) for example in chunk])
    return chunk[: max(1, int(characters.searchsorted(_CHARACTERS_A_WRITE)))]


def _answers(predictor: Predictor, examples: Sequence[Example]) -> list[Json]:
    known: KnownPassages = {}
    jobs = [predictor.prepare(question, known=known) for question in questions_of(examples)]
    read_to_the_end(jobs)
    return [_line(predictor, job) for job in jobs]


def _line(predictor: Predictor, job: Job) -> Json:
    """Offsets are into the passage as it was given."""
    best = predictor.finish(job).best
    probabilities = probabilities_of(predictor.readings(job), predictor.decoding.no_answer)
    edges: tuple[list[list[float]], ...] = [], []
    for at, (offsets, chances) in probabilities.passages.items():
        for side, kept in enumerate(edges):
            for token in np.argsort(-chances[:, side], kind="stable")[:EDGES_KEPT]:
                if (chance := chances.item(token, side)) >= _LEAST_CHANCE:
                    kept.append([job.passages[at].normal.original(*offsets[token].tolist())[side], round(chance, 6)])
    no_answer = round(float(probabilities.no_answer.mean()), 6)
    return {"answer": [best.start, best.end], "starts": edges[0], "ends": edges[1], "no_answer": no_answer}
