"""The arguments of transformers' question-answering pipeline, as changes to a predictor, and its results."""

import dataclasses
from collections.abc import Sequence

from mc_plugins.data import Featurizer
from mc_plugins.data.text.normal_form import normalize
from mc_plugins.errors import DataError, near_miss
from mc_plugins.inference.predictor import Predictor
from mc_plugins.types import Json, Question, Span

_LEAST = {"max_answer_len": 1, "batch_size": 1, "doc_stride": 0, "max_seq_len": 1, "max_question_len": 1}
_SWITCHES = ("handle_impossible_answer", "align_to_words")


def as_in_pipeline(predictor: Predictor, questions: Sequence[Question], arguments: Json) -> Predictor:
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in _LEAST and name not in _SWITCHES:
            raise DataError(f"'{name}' is no argument of this call{near_miss(name, [*_LEAST, *_SWITCHES, 'top_k'])}")
        if name in _LEAST and value < _LEAST[name]:
            raise DataError(f"'{name}' must be {_LEAST[name]} or more")
    if "max_answer_len" in given:
        predictor = predictor.with_decoding(max_span_tokens=given["max_answer_len"])
    if "handle_impossible_answer" in given:
        own = predictor.decoding.least_found_margin
        threshold = (own or 0.0) if given["handle_impossible_answer"] else None
        predictor = predictor.with_decoding(threshold=threshold)
    if given.keys() & {"doc_stride", "max_seq_len", "max_question_len"}:
        predictor = predictor.with_featurizers(lambda featurizer: _resized(featurizer, questions, given))
    batch_size, whole_units = given.get("batch_size", predictor.batch_size), given.get("align_to_words", True)
    return dataclasses.replace(predictor, batch_size=batch_size, whole_units=whole_units)


def span_as_in_pipeline(span: Span) -> Json:
    return {"answer": span.answer, "start": span.start or 0, "end": span.end or 0, "score": span.score}


def _resized(featurizer: Featurizer, questions: Sequence[Question], given: Json) -> Featurizer:
    """`max_seq_len` counts the question and the special tokens too, so a window gets what the longest one leaves."""
    window, longest = featurizer.window_tokens, given.get("max_question_len", featurizer.max_question_tokens)
    if "max_seq_len" in given:
        lengths = [len(featurizer.encode(normalize(question.text).text).ids) for question in questions]
        longest = min(longest, max([1, *lengths]))
        window = given["max_seq_len"] - longest - featurizer.special_tokens
    overlap = given.get("doc_stride", min(featurizer.overlap_tokens, window // 2))
    if not 0 <= overlap < window:
        raise DataError(f"a window has {window} tokens left for the context; raise 'max_seq_len' or lower 'doc_stride'")
    return featurizer.resized(window, overlap, longest)
