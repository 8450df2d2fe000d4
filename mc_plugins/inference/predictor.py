"""Answers questions with any network that maps a batch to logits."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mc_plugins.backends.network import Network
from mc_plugins.data import Featurizer
from mc_plugins.data.features.batching import bounded_batches
from mc_plugins.data.text.capitals import normalize_passage, normalize_question
from mc_plugins.data.text.normal_form import Normalized
from mc_plugins.data.text.retrieval import Retriever
from mc_plugins.errors import DataError, McError
from mc_plugins.inference.ranking import Ranking, Reading
from mc_plugins.scoring.settings import Decoding
from mc_plugins.scoring.spans import best_spans, log_sum_exp
from mc_plugins.sources.limits import TOP_K
from mc_plugins.types import Array, Batch, Encoded, Prediction, Question, Span, Window

DEFAULT_BATCH_SIZE = 32
_TOKENS_PER_ROW = 256
_WINDOWS_SORTED_TOGETHER = 2048
_IMPOSSIBLE = -1e4


class Passage(NamedTuple):
    """A text in its normal form, and the tokens of that."""

    normal: Normalized
    encoded: Encoded


@dataclasses.dataclass
class Job:
    """A question on its way: its passages by index, the windows still to read, and the logits of those read."""

    question: Question
    top_k: int
    passages: dict[int, Passage]
    unread: list[tuple[int, Window]]
    readings: list[Reading] = dataclasses.field(default_factory=list)

    def work(self) -> "Work":
        return [(self, at, window) for at, window in self.unread]


KnownPassages: TypeAlias = dict[tuple[int, str], Passage]
"""The texts that have been tokenized, by the featurizer's identity and the text, for other questions on them."""

Work: TypeAlias = Sequence[tuple[Job, int, Window]]
"""Windows, each with its job and the index of its passage."""


def work_of(jobs: Iterable[Job]) -> Work:
    return [item for job in jobs for item in job.work()]


@dataclasses.dataclass(frozen=True)
class Predictor:
    """`answer_all` is the whole path. A server takes its three steps itself, to share batches between requests."""

    featurizer: Featurizer
    network: Network
    decoding: Decoding
    batch_size: int = DEFAULT_BATCH_SIZE
    whole_units: bool = True

    @property
    def batch_tokens(self) -> int:
        return self.batch_size * _TOKENS_PER_ROW

    def with_decoding(self, **changes: Any) -> "Predictor":
        return dataclasses.replace(self, decoding=dataclasses.replace(self.decoding, **changes))

    def with_featurizers(self, change: Callable[[Featurizer], Featurizer]) -> "Predictor":
        return dataclasses.replace(self, featurizer=change(self.featurizer))

    def answer_all(self, questions: Iterable[Question], top_k: int = 1, cut: bool = False) -> Iterator[Prediction]:
        """Answers in order, with memory bounded by a few thousand windows. `cut` reads first windows only."""
        jobs: list[Job] = []
        passages: KnownPassages = {}
        windows = 0
        for question in itertools.chain(questions, [None]):
            if question is not None:
                jobs.append(job := self.prepare(question, top_k, passages, cut))
                windows += max(len(job.work()), 1)
            if question is None or windows >= _WINDOWS_SORTED_TOGETHER:
                self.read(work_of(jobs))
                yield from map(self.finish, jobs)
                jobs, passages, windows = [], {}, 0

    def prepare(self, question: Question, top_k: int = 1, known: KnownPassages | None = None, cut: bool = False) -> Job:
        """Tokenizes and cuts windows."""
        check_top_k(top_k)
        known = {} if known is None else known
        distinct: dict[str, tuple[int, Passage]] = {}  # Of a passage's copies, the first alone is read.
        for index, text in enumerate(question.passages):
            passage = known.get((id(self.featurizer), text))
            if passage is None:
                normal = normalize_passage(text)
                passage = known[id(self.featurizer), text] = Passage(normal, self.featurizer.encode(normal.text))
            distinct.setdefault(passage.normal.text, (index, passage))
        passages = dict(distinct.values())
        asked = normalize_question(question.text, distinct).text
        encoded = self.featurizer.encode(asked)
        windows = [(at, w) for at, each in passages.items() for w in self.featurizer.windows(encoded, each.encoded)]
        if self.decoding.retrieve and len(windows) > self.decoding.retrieve:
            texts = (passages[at].normal.text[w.offsets[0, 0] : w.offsets[-1, 1]] for at, w in windows)
            chosen = sorted(Retriever(texts).best(asked, self.decoding.retrieve))
            windows = _owning_all([windows[index] for index in chosen])
        if cut:
            windows = [(at, dataclasses.replace(window, owned=(0, len(window)))) for at, window in windows[:1]]
        return Job(question, top_k, passages, windows)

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
        bests = best_spans(start, np.where(mask, end, -np.inf), self.decoding.max_span_tokens)
        for row, ((job, at, window), both, best) in enumerate(zip(work, totals, bests, strict=True)):
            logits = start[row, : len(window)], end[row, : len(window)]
            job.readings.append(Reading(at, window.offsets, *logits, *both, best))

    def readings(self, job: Job) -> list[Reading]:
        """What the answers of a job that has been read are chosen from."""
        return job.readings

    def finish(self, job: Job) -> Prediction:
        """The job's answers, with offsets into the texts as they were given."""
        texts = {at: passage.normal.text for at, passage in job.passages.items()}
        ranking = Ranking(texts, self.readings(job), self.decoding, self.whole_units)
        ranked = list(itertools.islice(ranking.answers(), job.top_k))
        if not ranked:
            return Prediction((Span.abstention(0.0),), _IMPOSSIBLE, _IMPOSSIBLE)
        spans = []
        for each in ranked:
            start, end = job.passages[each.passage].normal.original(each.start, each.end)
            score = self.decoding.calibration(each.log_probability)
            spans.append(Span(job.question.passages[each.passage][start:end], start, end, score, each.passage))
        margin = ranked[0].logit
        return Prediction(self.decoding.settle(spans, margin, job.top_k), ranked[0].log_probability, margin)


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
