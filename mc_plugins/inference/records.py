"""Records in, JSON answers out: the format that `predict` and the server share."""

from collections.abc import Iterator, Sequence

from mc_plugins.data.readers.fields import Row, question_of
from mc_plugins.errors import DataError
from mc_plugins.inference.predictor import Predictor
from mc_plugins.types import Json, Prediction, Question, Span


def question_or_problem(row: Row) -> Question | str:
    try:
        return row.problem or question_of(row.fields)
    except DataError as error:
        return str(error)


def span_json(span: Span, name_passage: bool = False) -> Json:
    fields = {"answer": span.answer, "start": span.start, "end": span.end, "score": span.score, "found": span.found}
    return fields | {"context_index": span.passage} if name_passage else fields


def answer_json(row: Row, prediction: Prediction, list_answers: bool) -> Json:
    spans = [span_json(span, row.fields.get("contexts") is not None) for span in prediction.spans]
    return {"id": row.fields.get("id"), **spans[0], **({"answers": spans} if list_answers else {}), **place_json(row)}


def error_json(row: Row, problem: str) -> Json:
    return {"id": row.fields.get("id"), "error": f"{row.where}: {problem}" if row.where else problem, **place_json(row)}


def place_json(row: Row) -> Json:
    """Which record of a file this is. `score` joins by the number, and a person looks it up by the rest."""
    return {} if row.number is None else {"record": row.number, "where": row.where}


def answer_rows(predictor: Predictor, rows: Sequence[Row], top_k: int | None) -> Iterator[Json]:
    """One object for each row, in order. A bad row gets its error and costs the others nothing."""
    asked = [question_or_problem(row) for row in rows]
    predictions = predictor.answer_all((each for each in asked if isinstance(each, Question)), top_k or 1)
    for row, each in zip(rows, asked, strict=True):
        yield error_json(row, each) if isinstance(each, str) else answer_json(row, next(predictions), top_k is not None)
