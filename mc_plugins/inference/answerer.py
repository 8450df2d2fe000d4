"""The object that `mc_plugins.load` returns."""

import functools
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mc_plugins.backends.runtime import Runtime
from mc_plugins.data.readers.chunks import chunks
from mc_plugins.data.readers.fields import FieldNames, Row, question_of
from mc_plugins.data.readers.in_memory import LABEL, InMemoryReader, plain_record
from mc_plugins.errors import DataError
from mc_plugins.inference.explanation import EXPLAINED_ANSWERS, explain
from mc_plugins.inference.loading import ModelSource
from mc_plugins.inference.pipeline import as_in_pipeline, span_as_in_pipeline
from mc_plugins.inference.predictor import Predictor, check_top_k
from mc_plugins.inference.records import question_or_problem
from mc_plugins.types import Json, Prediction, Question, Span

_MODELS_KEPT_FOR_COPIES = 2


class Answerer:
    """Answers questions. A context is a text of any length, or a list of texts to rank answers across.

    It is pickled as its `origin`, from which a copy loads its own predictor when it is first asked.
    """

    def __init__(self, predictor: Predictor, origin: tuple[ModelSource, Runtime] | None = None) -> None:
        self._predictor: Predictor | None = predictor
        self._origin = origin
        self._pickled_origin = b""

    def __getstate__(self) -> Json:
        if not self._origin and not self._pickled_origin:
            raise pickle.PicklingError("only an Answerer that mc_plugins.load returned can be pickled")
        self._pickled_origin = self._pickled_origin or pickle.dumps(self._origin)
        return {"_predictor": None, "_origin": None, "_pickled_origin": self._pickled_origin}

    @property
    def predictor(self) -> Predictor:
        self._predictor = self._predictor or _predictor_from(self._pickled_origin)
        return self._predictor

    def answer(self, question: str, context: str | Sequence[str]) -> Span:
        return self.answers(question, context, top_k=1)[0]

    def answers(self, question: str, context: str | Sequence[str], top_k: int = 5) -> list[Span]:
        """Answers that neither overlap nor repeat one another, best first."""
        return list(next(self.predictor.answer_all([_question(question, context)], top_k)).spans)

    def stream(self, records: Iterable[Any], top_k: int = 1, *, skip_errors: bool = False) -> Iterator[Prediction]:
        """Answers records like those of `mcrun predict`, or the rows of a pandas table, in batches and in order.

        A bad one raises `DataError` in its turn. With `skip_errors` it gets an empty answer, with an `error`.
        """
        rows = InMemoryReader(records).parse(LABEL)
        return self._answer_rows(rows, check_top_k(top_k), skip_errors)

    def _answer_rows(self, rows: Iterable[Row], top_k: int, skip_errors: bool) -> Iterator[Prediction]:
        for chunk in chunks(rows):
            asked = [question_or_problem(row) for row in chunk]
            predictions = self.predictor.answer_all((each for each in asked if isinstance(each, Question)), top_k)
            for row, each in zip(chunk, asked, strict=True):
                if isinstance(each, Question):
                    yield next(predictions)
                elif skip_errors:
                    yield Prediction.of_nothing(each)
                else:
                    raise DataError(f"{row.where}: {each}")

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
            spans = [span_as_in_pipeline(span) for span in prediction.spans]
            results.append(spans if top_k > 1 else spans[0])
        return results[0] if len(results) == 1 else results


@functools.lru_cache(maxsize=_MODELS_KEPT_FOR_COPIES)
def _predictor_from(pickled_origin: bytes) -> Predictor:
    """A pool of processes sends a copy with each task, and they share what the first has loaded."""
    source, runtime = pickle.loads(pickled_origin)
    return source.load(runtime).predictor


def _question(question: str, context: str | Sequence[str]) -> Question:
    return question_of({"question": question, "contexts" if isinstance(context, list | tuple) else "context": context})


def _question_of_record(record: Any) -> Question:
    return question_of(FieldNames().fields(plain_record(record)))
