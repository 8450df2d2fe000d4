"""Records that need no context, answered from an index: for `predict`, `evaluate` and the server."""

import dataclasses
from collections.abc import Iterator, Sequence

from mc_plugins.data.readers import DatasetReader
from mc_plugins.data.readers.fields import Row, question_text
from mc_plugins.documents.asking import Finding, ask_all, passages_to_read
from mc_plugins.documents.searching import Documents, Hit
from mc_plugins.errors import DataError
from mc_plugins.inference.evaluation import Evaluation
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.records import error_json, place_json
from mc_plugins.scoring.settings import Scoring
from mc_plugins.types import Example, Json, Place, Prediction


def answer_rows_from(
    documents: Documents, predictor: Predictor, rows: Sequence[Row], top_k: int | None
) -> Iterator[Json]:
    """One object for each row, in order. A bad row gets its error and costs the others nothing."""
    problems = [problem_of(row) for row in rows]
    questions = [question_text(row.fields) for row, problem in zip(rows, problems, strict=True) if not problem]
    answers = ask_all(predictor, _searched(documents, predictor, questions), top_k or 1)
    for row, problem in zip(rows, problems, strict=True):
        yield error_json(row, problem) if problem else found_json(row, *next(answers), top_k)


def problem_of(row: Row) -> str | None:
    try:
        question_text(row.fields)
    except DataError as error:
        return row.problem or str(error)
    return row.problem


def found_json(row: Row, prediction: Prediction, findings: Sequence[Finding], top_k: int | None) -> Json:
    """As in `predict` without an index, a model that abstains gives an empty answer first."""
    answers = [finding.as_json() for finding in findings]
    if prediction.best.start is None:
        answers = [{"answer": "", "score": prediction.best.score, "found": False}, *answers][: top_k or 1]
    return {"id": row.fields.get("id"), **answers[0], **({"answers": answers} if top_k else {}), **place_json(row)}


def labelled_questions(reader: DatasetReader, location: str) -> list[Example]:
    """A context, if there is one, serves only to recognise a question that the model has met before."""
    examples = []
    for number, example in enumerate(reader.without_contexts().read(location), start=1):
        place = example.place or Place(number, f"record {number}")
        if example.answers is None:
            raise DataError(f"{location}, {place.where}: it has no answers, and scoring needs an 'answer'")
        examples.append(dataclasses.replace(example, id=place.number if example.id is None else example.id))
    if not examples:
        raise DataError(f"{location}: there are no questions")
    return examples


def evaluation_on(
    documents: Documents, predictor: Predictor, examples: Sequence[Example], scoring: Scoring
) -> Evaluation:
    answers = ask_all(predictor, _searched(documents, predictor, [example.question for example in examples]), 1)
    return Evaluation(examples, [prediction for prediction, _ in answers], scoring.by_character)


def _searched(documents: Documents, predictor: Predictor, questions: Sequence[str]) -> Iterator[tuple[str, list[Hit]]]:
    return ((question, documents.search(question, passages_to_read(predictor))) for question in questions)
