"""From a request's records to the questions for the model, and from its predictions to their answers."""

from collections.abc import Sequence
from typing import NamedTuple

from mc_plugins.data.readers.fields import Row, question_text
from mc_plugins.documents.asking import findings_of, passages_to_read, question_on
from mc_plugins.documents.records import found_json, problem_of
from mc_plugins.documents.searching import Documents, Hit
from mc_plugins.inference.explanation import explain
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.records import answer_json, error_json, question_or_problem
from mc_plugins.types import Json, Prediction, Question


class Asked(NamedTuple):
    """A record's question or its problem. It has `hits` if its passages come from the index."""

    row: Row
    question: Question | str
    hits: Sequence[Hit] = ()


def asked_by(rows: Sequence[Row], predictor: Predictor, documents: Documents | None) -> list[Asked]:
    """A record that brings no text of its own is asked of the documents, if there are any."""
    asked = []
    for row in rows:
        if documents is None or row.fields.get("context") is not None or row.fields.get("contexts") is not None:
            asked.append(Asked(row, question_or_problem(row)))
        elif problem := problem_of(row):
            asked.append(Asked(row, problem))
        else:
            question = question_text(row.fields)
            hits = documents.search(question, passages_to_read(predictor))
            asked.append(Asked(row, question_on(question, hits), hits))
    return asked


def answers_json(asked: Sequence[Asked], predictions: Sequence[Prediction], top_k: int | None) -> list[Json]:
    """`predictions` has one entry for each record without a problem."""
    remaining, answers = iter(predictions), []
    for row, question, hits in asked:
        if isinstance(question, str):
            answers.append(error_json(row, question))
        elif hits:
            prediction = next(remaining)
            answers.append(found_json(row, prediction, findings_of(prediction, hits), top_k))
        else:
            answers.append(answer_json(row, next(remaining), top_k is not None))
    return answers


def explanation_json(asked: Asked, predictor: Predictor, predictions: Sequence[Prediction]) -> Json:
    assert isinstance(asked.question, Question)
    explanation = explain(predictor, asked.question, predictions[0])
    if asked.hits:
        explanation["findings"] = [finding.as_json() for finding in findings_of(predictions[0], asked.hits)]
    return explanation
