"""The object that `mc_plugins.load` returns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mc_plugins.data.readers.fields import FieldNames, question_of
from mc_plugins.errors import DataError
from mc_plugins.inference.explanation import EXPLAINED_ANSWERS, explain
from mc_plugins.inference.pipeline import as_in_pipeline
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.records import span_json
from mc_plugins.types import Json, Prediction, Question, Span


class Answerer:
    """Answers questions. A context is a text of any length, or a list of texts to rank answers across."""

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def answer(self, question: str, context: str | Sequence[str]) -> Span:
        return self.answers(question, context, top_k=1)[0]

    def answers(self, question: str, context: str | Sequence[str], top_k: int = 5) -> list[Span]:
        """Answers that neither overlap nor repeat one another, best first."""
        return list(next(self.predictor.answer_all([_question(question, context)], top_k)).spans)

    def stream(self, records: Iterable[Mapping[str, Any]], top_k: int = 1) -> Iterator[Prediction]:
        """Answers records like those of `mcrun predict`, in batches and in order. A bad one raises `DataError`."""
        return self.predictor.answer_all(map(_question_of_record, records), top_k)

    def explain(self, question: str, context: str) -> Json:
        """What `mcrun explain --json` gives for one question."""
        asked = _question(question, context)
        return explain(self.predictor, asked, next(self.predictor.answer_all([asked], EXPLAINED_ANSWERS)))

    def __call__(
        self,
        question: str | Mapping[str, Any] | Sequence[str] | Sequence[Mapping[str, Any]],
        context: str | Sequence[str] | None = None,
        *,
        top_k: int = 1,
        **arguments: Any,
    ) -> Any:
        """Takes and returns what transformers' question-answering pipeline did.

        Each question gives a dict of `score`, `start`, `end` and `answer`, or a list of them if `top_k` is above
        1. Several questions give a list of those. An abstention is an empty answer at offset 0, as it was there.
        The other arguments are `max_answer_len`, `handle_impossible_answer`, `align_to_words`, `batch_size`,
        `max_seq_len`, `doc_stride` and `max_question_len`.
        """
        if isinstance(question, str | Mapping):
            questions: Sequence[Any] = [question]
        else:
            questions = list(question)
        if context is None:
            asked = [_question_of_record(record) for record in questions]
        else:
            contexts = [context] * len(questions) if isinstance(context, str) else list(context)
            if len(contexts) != len(questions):
                raise DataError("give one context, or one for each question; `answer` ranks across several")
            asked = [_question(*pair) for pair in zip(questions, contexts, strict=True)]
        predictor = as_in_pipeline(self.predictor, asked, arguments)
        results: list[Any] = []
        for prediction in predictor.answer_all(asked, top_k):
            spans = [span_json(span) | {"start": span.start or 0, "end": span.end or 0} for span in prediction.spans]
            results.append(spans if top_k > 1 else spans[0])
        return results[0] if len(results) == 1 else results


def _question(question: str, context: str | Sequence[str]) -> Question:
    return question_of({"question": question, "contexts" if isinstance(context, list | tuple) else "context": context})


def _question_of_record(record: Any) -> Question:
    return question_of(FieldNames().fields(dict(record) if isinstance(record, Mapping) else record))
