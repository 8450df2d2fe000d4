"""The table that `extract` writes: a row for each document, and three columns for each question."""

import itertools
import logging
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from mc_plugins.data.readers.answers.answer_tables import TABLE_ENDINGS
from mc_plugins.data.readers.answers.table_files import write_delimited, write_workbook
from mc_plugins.data.readers.fields import question_text
from mc_plugins.documents.asking import ask_all, passages_to_read
from mc_plugins.documents.gathering import Gathering
from mc_plugins.documents.searching import Document, Documents, Hit, documents_in
from mc_plugins.errors import DataError, import_extra
from mc_plugins.inference.predictor import Predictor
from mc_plugins.sources.files import write_text
from mc_plugins.sources.json_text import json_line
from mc_plugins.types import Json

logger = logging.getLogger(__name__)

FILE, ERROR = "file", "error"
SCORE_OF, PLACE_OF = "{} (score)", "{} (place)"

_ENDINGS = (*TABLE_ENDINGS, ".jsonl")
_SHEET = "Fields"


def columns_for(questions: Sequence[str]) -> list[str]:
    if not questions:
        raise DataError("give at least one question")
    columns = [FILE]
    for question in questions:
        question_text({"question": question})
        columns += [question, SCORE_OF.format(question), PLACE_OF.format(question)]
    names = [column.strip().casefold() for column in (ERROR, *columns)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise DataError(f"two columns would be named '{repeated[0]}'; leave out or reword that question")
    return columns


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _ENDINGS:
        raise DataError(f"{path}: the output must end in {', '.join(_ENDINGS[:-1])} or {_ENDINGS[-1]}")
    if path.suffix.lower() == ".xlsx":
        import_extra("openpyxl", "xlsx")


def extract_fields(
    predictor: Predictor, paths: Sequence[str], questions: Sequence[str], gathering: Gathering, output: Path | None
) -> list[Json]:
    """A field that is not found is None, with its score and place. A file that is not read whole has an `error`."""
    empty = dict.fromkeys(columns_for(questions))
    for_asking, for_naming = itertools.tee(documents_in(paths, gathering, leaving_out=output))
    count = passages_to_read(predictor)
    answers = ask_all(predictor, (each for document in for_asking for each in _asked(document, questions, count)), 1)
    rows: list[Json] = []
    for document in for_naming:
        rows.append(row := empty | {FILE: document.file})
        for question, (_, findings) in zip(questions, answers, strict=False):
            if findings and findings[0].found:
                best = findings[0]
                row[question], row[SCORE_OF.format(question)] = best.answer, round(best.score, 3)
                row[PLACE_OF.format(question)] = best.place
    if not rows:
        raise gathering.nothing_read(paths)
    gathering.report()
    filled = sum(row[question] is not None for row in rows for question in questions)
    logger.info("found %s of %s fields", f"{filled:,}", f"{len(rows) * len(questions):,}")
    gaps = {problem.file: problem.message for problem in gathering.problems if problem.is_partly_read}
    rows = [row | {ERROR: gaps[row[FILE]]} if row[FILE] in gaps else row for row in rows]
    return rows + [empty | {FILE: problem.file, ERROR: problem.message} for problem in gathering.skipped]


def _asked(document: Document, questions: Sequence[str], count: int) -> Iterator[tuple[str, list[Hit]]]:
    if len(document.passages) <= count:
        hits = [Hit(document.file, passage) for passage in document.passages]
        return ((question, hits) for question in questions)
    searched = Documents(iter([document]))
    return ((question, searched.search(question, count)) for question in questions)


def write_fields(path: Path, rows: Sequence[Json]) -> None:
    """A table that is there already may hold a user's corrections, so it is kept unless it is the same."""
    earlier = path.read_bytes() if path.is_file() else b""
    copies = (path.with_stem(f"{path.stem}.earlier-{number}") for number in itertools.count(1))
    copy = next(each for each in copies if not os.path.lexists(each))
    if earlier:
        shutil.copy2(path, copy)
    _write(path, rows)
    if earlier and path.read_bytes() == earlier:
        copy.unlink()
    elif earlier:
        logger.info("the table that was there is now %s", copy)


def _write(path: Path, rows: Sequence[Json]) -> None:
    ending = path.suffix.lower()
    if ending not in TABLE_ENDINGS:
        write_text(path, "".join(json_line(row) + "\n" for row in rows))
        return
    columns = list(dict.fromkeys(column for row in rows for column in row))
    table: list[list[Any]] = [columns, *([row.get(column) for column in columns] for row in rows)]
    if ending == ".xlsx":
        write_workbook(path, {_SHEET: table}, fit_columns=True)
    else:
        write_delimited(path, table, "\t" if ending == ".tsv" else ",")
