"""Answers from retrieved passages, each with its sentence and its place."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from mc_plugins.data.text.layout import has_layout, lines_of
from mc_plugins.data.text.sentences import sentence_spans
from mc_plugins.documents.searching import Hit
from mc_plugins.inference.predictor import Predictor
from mc_plugins.types import Json, Prediction, Question, Span

PASSAGES_READ = 20
"""For a question, unless `decoding.retrieve` says otherwise."""

_LOGITS_A_POINT_OF_RELEVANCE = 0.4
_SURROUNDINGS = 200
_BETWEEN_CELLS = re.compile(r"(?<=\S) *\t[ \t]*(?=\S)")


@dataclasses.dataclass(frozen=True)
class Finding:
    """An answer from a document. If it is not `found`, it is only the model's best guess.

    It has a `page` if its file has pages, and otherwise a `line`. It stands in `sentence` from `sentence_start` on.
    """

    answer: str
    score: float
    found: bool
    file: str
    page: int | None
    line: int | None
    sentence: str
    sentence_start: int

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.page is None else f"page {self.page}"

    def as_json(self) -> Json:
        fields = {key: getattr(self, key) for key in ("answer", "score", "found", "file", "page", "line", "sentence")}
        return {key: value for key, value in fields.items() if value is not None}


def passages_to_read(predictor: Predictor) -> int:
    return predictor.decoding.retrieve or PASSAGES_READ


def for_retrieved(predictor: Predictor) -> Predictor:
    """It reads all that it is given, since the search has chosen already."""
    return predictor.with_decoding(retrieve=None)


def question_on(question: str, hits: Sequence[Hit]) -> Question:
    """A passage that the search ranks lower needs a better span to win."""
    best = max(hit.relevance for hit in hits)
    priors = tuple(_LOGITS_A_POINT_OF_RELEVANCE * (hit.relevance - best) for hit in hits)
    return Question(question, tuple(hit.passage.text for hit in hits), priors)


def ask_all(
    predictor: Predictor, asked: Iterable[tuple[str, Sequence[Hit]]], top_k: int
) -> Iterator[tuple[Prediction, list[Finding]]]:
    """For each question with its passages, the prediction and the same answers with their places."""
    for_reading, for_placing = itertools.tee(asked)
    questions = itertools.starmap(question_on, for_reading)
    for prediction, (_, hits) in zip(for_retrieved(predictor).answer_all(questions, top_k), for_placing, strict=True):
        yield prediction, findings_of(prediction, hits)


def findings_of(prediction: Prediction, hits: Sequence[Hit]) -> list[Finding]:
    """An abstention gives way to the best guess behind it. The list is empty if the model reads no word at all."""
    return [_finding(span, hits[span.passage]) for span in prediction.guesses if span.passage is not None]


def _finding(span: Span, hit: Hit) -> Finding:
    assert span.start is not None
    assert span.end is not None
    text, number = hit.passage.text, hit.passage.number_at(span.start)
    page, line = (number, None) if hit.passage.unit == "page" else (None, number)
    low, high = _sentence_around(text, span.start, span.end)
    first, last = max(low, span.start - _SURROUNDINGS), min(high, span.end + _SURROUNDINGS)
    # The answer's own edges keep a tab beside them from looking like an indent.
    before = ("..." if first > low else "") + _on_one_line(text[first : span.start + 1])[:-1]
    after = _on_one_line(text[span.end - 1 : last])[1:] + ("..." if last < high else "")
    answer = _on_one_line(span.answer)
    return Finding(answer, span.score, span.found, hit.file, page, line, before + answer + after, len(before))


def _sentence_around(text: str, start: int, end: int) -> tuple[int, int]:
    """A field, an item or a row of a table is shown whole, and a paragraph by the sentences that the answer is in."""
    lines = [line for line in lines_of(text) if line.start < end and start < line.end] if has_layout(text) else []
    low, high = (lines[0].start, lines[-1].end) if lines else (0, len(text))
    if any(line.cells for line in lines):
        return low, high
    sentences = [(low + first, low + last) for first, last in sentence_spans(text[low:high])]
    touched = [(first, last) for first, last in sentences if first < end and start < last] or [(start, end)]
    return min(start, touched[0][0]), max(end, touched[-1][1])


def _on_one_line(text: str) -> str:
    return re.sub(r"\s+", " ", _BETWEEN_CELLS.sub(" | ", text))
