"""Answers questions with any network that maps a batch to logits."""

import dataclasses
import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from mc_plugins.data import Featurizer
from mc_plugins.data.batching import bounded_batches
from mc_plugins.data.retrieval import Retriever
from mc_plugins.errors import DataError, McError
from mc_plugins.inference.settings import Decoding
from mc_plugins.limits import TOP_K
from mc_plugins.scoring.decoding import best_spans, log_sum_exp
from mc_plugins.types import Array, Batch, Encoded, Prediction, Question, Span, Window

DEFAULT_BATCH_SIZE = 32
_TOKENS_PER_ROW = 256
_WINDOWS_SORTED_TOGETHER = 2048
_IMPOSSIBLE = -1e4


class Network(Protocol):
    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        """Start and end logits, [batch, tokens] each."""


class Found(NamedTuple):
    """A span in one of a question's passages. Tuples sort best first, and ties go to the earlier span."""

    cost: float
    passage: int
    start: int
    end: int


@dataclasses.dataclass
class Job:
    """A question on its way: the windows still to read, and the best that those read have given."""

    question: Question
    top_k: int
    unread: list[tuple[int, Window]]
    found: list[Found] = dataclasses.field(default_factory=list)
    start_total: float = -np.inf
    end_total: float = -np.inf

    def restart(self) -> None:
        self.found, self.start_total, self.end_total = [], -np.inf, -np.inf


Work: TypeAlias = Sequence[tuple[Job, int, Window]]
"""Windows, each with its job and the index of its passage."""


def work_of(jobs: Iterable[Job]) -> Work:
    return [(job, at, window) for job in jobs for at, window in job.unread]


class Predictor:
    """`answer_all` is the whole path. A server takes its three steps itself, to share batches between requests."""

    def __init__(
        self, featurizer: Featurizer, network: Network, decoding: Decoding, batch_size: int = DEFAULT_BATCH_SIZE
    ) -> None:
        self.featurizer = featurizer
        self.network = network
        self.decoding = decoding
        self.batch_size = batch_size
        self.batch_tokens = batch_size * _TOKENS_PER_ROW

    def with_decoding(self, **changes: Any) -> "Predictor":
        return Predictor(self.featurizer, self.network, dataclasses.replace(self.decoding, **changes), self.batch_size)

    def answer_all(self, questions: Iterable[Question], top_k: int = 1, cut: bool = False) -> Iterator[Prediction]:
        """Answers in order, with memory bounded by a few thousand windows. `cut` reads first windows only."""
        jobs: list[Job] = []
        passages: dict[str, Encoded] = {}
        windows = 0
        for question in itertools.chain(questions, [None]):
            if question is not None:
                jobs.append(job := self.prepare(question, top_k, passages, cut))
                windows += max(len(job.unread), 1)
            if question is None or windows >= _WINDOWS_SORTED_TOGETHER:
                self.read(work_of(jobs))
                yield from map(self.finish, jobs)
                jobs, passages, windows = [], {}, 0

    def prepare(
        self, question: Question, top_k: int = 1, passages: dict[str, Encoded] | None = None, cut: bool = False
    ) -> Job:
        """Tokenizes and cuts windows. `passages` remembers the texts that have been tokenized."""
        check_top_k(top_k)
        passages = {} if passages is None else passages
        asked = self.featurizer.encode(question.text)
        windows = []
        for index, text in enumerate(question.passages):
            if text not in passages:
                passages[text] = self.featurizer.encode(text)
            windows += [(index, window) for window in self.featurizer.windows(asked, passages[text])]
        if self.decoding.retrieve and len(windows) > self.decoding.retrieve:
            texts = (question.passages[at][window.offsets[0, 0] : window.offsets[-1, 1]] for at, window in windows)
            chosen = sorted(Retriever(texts).best(question.text, self.decoding.retrieve))
            windows = _owning_all([windows[index] for index in chosen])
        if cut:
            windows = [(at, dataclasses.replace(window, owned=(0, len(window)))) for at, window in windows[:1]]
        return Job(question, top_k, windows)

    def read(self, work: Work) -> None:
        """Runs the network over the windows, and tells their jobs what it found."""
        for part, batch in self.batches(work):
            self.take(part, batch["passage_mask"], *self.network(batch))

    def batches(self, work: Work) -> Iterator[tuple[Work, Batch]]:
        lengths = [len(window) for _, _, window in work]
        for rows in bounded_batches(lengths, self.batch_size, self.batch_tokens):
            part = [work[row] for row in rows]
            yield part, self.featurizer.collate([window for _, _, window in part])

    def take(self, work: Work, mask: Array, start: Array, end: Array) -> None:
        """Tells the jobs of one batch what its logits hold."""
        if not np.isfinite(start[mask]).all() or not np.isfinite(end[mask]).all():
            raise McError("the model's scores are not finite; its weights are damaged or the precision is too low")
        bounds, position = np.array([window.owned for _, _, window in work]), np.arange(mask.shape[1])
        owned = (position >= bounds[:, :1]) & (position < bounds[:, 1:])
        start = np.where(owned, start, -np.inf)
        totals = zip(log_sum_exp(start).tolist(), log_sum_exp(np.where(owned, end, -np.inf)).tolist(), strict=True)
        # Pieces of one character share its offsets, so some spans turn out to be the same text or none.
        count = 2 * max(job.top_k for job, _, _ in work) + 1
        spans = best_spans(start, np.where(mask, end, -np.inf), self.decoding.max_span_tokens, count)
        for (job, passage, window), candidates, (start_total, end_total) in zip(work, spans, totals, strict=True):
            offsets = window.offsets
            found = [Found(-logit, passage, offsets.item(a, 0), offsets.item(b, 1)) for logit, a, b in candidates]
            distinct = {span[1:]: span for span in sorted(job.found + found, reverse=True) if span.start < span.end}
            job.found = heapq.nsmallest(job.top_k, distinct.values())
            job.start_total = np.logaddexp(job.start_total, start_total)
            job.end_total = np.logaddexp(job.end_total, end_total)

    def finish(self, job: Job) -> Prediction:
        """Ranks spans by their raw logits, under one softmax over all of the question's windows."""
        if not job.found:
            return Prediction((Span.abstention(0.0),), _IMPOSSIBLE, _IMPOSSIBLE)
        decoding = self.decoding
        null = 0.0 if decoding.no_answer else -np.inf
        total = float(np.logaddexp(job.start_total, null) + np.logaddexp(job.end_total, null))
        spans = [
            Span(job.question.passages[at][start:end], start, end, decoding.calibration(-cost - total), at)
            for cost, at, start, end in job.found
        ]
        margin = -job.found[0].cost
        return Prediction(decoding.settle(spans, margin, job.top_k), margin - total, margin)


def check_top_k(top_k: object) -> int:
    if not isinstance(top_k, int) or isinstance(top_k, bool) or top_k < 1:
        raise DataError("'top_k' must be a whole number, 1 or more")
    TOP_K.check(top_k, "'top_k'")
    return top_k


def _owning_all(windows: list[tuple[int, Window]]) -> list[tuple[int, Window]]:
    """Gives each chosen window the overlaps that it shared with neighbours which were not chosen."""
    edges = {(at, window.first + edge, side) for at, window in windows for side, edge in enumerate(window.owned)}
    widened = []
    for at, window in windows:
        low, high = window.owned
        low = low if (at, window.first + low, 1) in edges else 0
        high = high if (at, window.first + high, 0) in edges else len(window)
        widened.append((at, dataclasses.replace(window, owned=(low, high))))
    return widened
