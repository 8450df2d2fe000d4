"""Answers questions with any network that maps a batch to logits."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from mc_plugins.backends.network import Network
from mc_plugins.backends.runtime import DEFAULT_BATCH_SIZE
from mc_plugins.data import Featurizer
from mc_plugins.data.features.batching import bounded_batches
from mc_plugins.data.text.layout import stands_for_a_blank
from mc_plugins.errors import DataError, McError
from mc_plugins.inference.passages import KnownPassages, Passage, asked_of, passages_of
from mc_plugins.inference.ranking import Ranking, Reading
from mc_plugins.inference.relevance import by_relevance
from mc_plugins.scoring.settings import Decoding
from mc_plugins.scoring.spans import best_spans, log_sum_exp
from mc_plugins.sources.limits import TOP_K
from mc_plugins.types import Array, Batch, Prediction, Question, Span, Window

_TOKENS_PER_ROW = 256
_QUESTIONS_SORTED_TOGETHER = 2048
_CHARACTERS_SORTED_TOGETHER = 2_000_000
# With fewer, cores would stand idle while the last batch is read.
_FEWEST_BATCHES_SIDE_BY_SIDE = 4


@dataclasses.dataclass
class Job:
    """A question on its way: its passages by index, the windows still to read, and the logits of those read."""

    predictor: "Predictor"
    question: Question
    top_k: int
    passages: dict[int, Passage]
    unread: list[tuple[int, Window]] = dataclasses.field(default_factory=list)
    readings: list[Reading] = dataclasses.field(default_factory=list)

    def take_work(self) -> "Work":
        """Hands over the windows that can be read now. Once they are read there may be more, and at last none."""
        windows, self.unread = self.unread, []
        return [(self, at, window) for at, window in windows]


type Work = Sequence[tuple[Job, int, Window]]
"""Windows, each with its job and the index of its passage."""


def take_work(jobs: Iterable[Job]) -> Work:
    return [item for job in jobs for item in job.take_work()]


def read(work: Work) -> None:
    """Has each window read by the predictor that cut it."""
    shares = defaultdict(list)
    for item in work:
        shares[id(item[0].predictor)].append(item)
    for share in shares.values():
        share[0][0].predictor.read_own(share)


def read_to_the_end(jobs: Sequence[Job]) -> None:
    while work := take_work(jobs):
        read(work)


@dataclasses.dataclass(frozen=True)
class Predictor:
    """`answer_all` is the whole path. A server takes its three steps itself, to share batches between requests."""

    featurizer: Featurizer
    network: Network
    decoding: Decoding
    batch_size: int = DEFAULT_BATCH_SIZE
    whole_units: bool = True

    @property
    def batch_rows(self) -> int:
        return min(self.batch_size, self.network.max_rows or self.batch_size)

    @property
    def batch_tokens(self) -> int:
        return self.batch_rows * _TOKENS_PER_ROW

    @property
    def runs_on(self) -> str:
        return self.network.runs_on

    def with_decoding(self, **changes: Any) -> "Predictor":
        return dataclasses.replace(self, decoding=dataclasses.replace(self.decoding, **changes))

    def abstaining(self) -> "Predictor":
        """It gives no answer in place of one that is not found."""
        return self.with_decoding(threshold=self.decoding.least_found_margin)

    def with_featurizers(self, change: Callable[[Featurizer], Featurizer]) -> "Predictor":
        return dataclasses.replace(self, featurizer=change(self.featurizer))

    def answer_all(self, questions: Iterable[Question], top_k: int = 1, cut: bool = False) -> Iterator[Prediction]:
        """Answers in order, with memory bounded by a few thousand windows. `cut` reads first windows only."""
        jobs: list[Job] = []
        passages: KnownPassages = {}
        characters = 0
        for question in itertools.chain(questions, [None]):
            if question is not None:
                jobs.append(self.prepare(question, top_k, passages, cut))
                characters += sum(map(len, question.passages))
            if question is None or len(jobs) == _QUESTIONS_SORTED_TOGETHER or characters >= _CHARACTERS_SORTED_TOGETHER:
                read_to_the_end(jobs)
                yield from map(self.finish, jobs)
                jobs, passages, characters = [], {}, 0

    def prepare(self, question: Question, top_k: int = 1, known: KnownPassages | None = None, cut: bool = False) -> Job:
        """Tokenizes and cuts windows."""
        check_top_k(top_k)
        passages = passages_of(question, {} if known is None else known)
        asked = asked_of(question, passages)
        windows = []
        for at, passage in passages.items():
            encoded = passage.encoded(self.featurizer)
            own = self.featurizer.windows(self.featurizer.encode_question(asked, encoded), encoded)
            windows += [(at, window) for window in own]
        windows = by_relevance(windows, question._replace(text=asked), passages, self.featurizer, self.decoding)
        if cut:
            windows = [(at, dataclasses.replace(window, owned=(0, len(window)))) for at, window in windows[:1]]
        return Job(self, question, top_k, passages, windows)

    def read_own(self, work: Work) -> None:
        """Runs the network over the windows, and tells their jobs what it found."""
        parts = self.batched(work)[::-1]  # The longest first, so that the cores end together.
        if self.network.copies == 1 or len(parts) < _FEWEST_BATCHES_SIDE_BY_SIDE:
            for part in parts:
                self.take(part, *self._logits(part))
            return
        # No thread outlives the call, so the process may fork afterwards.
        with ThreadPoolExecutor(self.network.copies) as pool:
            try:
                for part, logits in zip(parts, pool.map(self._logits, parts), strict=True):
                    self.take(part, *logits)
            finally:
                pool.shutdown(cancel_futures=True)

    def batched(self, work: Work) -> list[Work]:
        lengths = [len(window) for _, _, window in work]
        return [[work[row] for row in rows] for rows in bounded_batches(lengths, self.batch_rows, self.batch_tokens)]

    def collate(self, work: Work) -> Batch:
        return self.featurizer.collate([window for _, _, window in work])

    def _logits(self, work: Work) -> tuple[Array, Array, Array]:
        batch = self.collate(work)
        return batch["passage_mask"], *self.network(batch)

    def take(self, work: Work, mask: Array, start: Array, end: Array) -> None:
        """Tells the jobs of one batch what its logits hold."""
        if not np.isfinite(start[mask]).all() or not np.isfinite(end[mask]).all():
            raise McError("the model's scores are not finite; its weights are damaged or the precision is too low")
        bounds, position = np.array([window.owned for _, _, window in work]), np.arange(mask.shape[1])
        owned = (position >= bounds[:, :1]) & (position < bounds[:, 1:])
        priors = np.array([[window.prior] for _, _, window in work], start.dtype)
        start, end = np.where(owned, start + priors / 2, -np.inf), end + priors / 2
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
            return Prediction.of_nothing()
        spans = []
        for each in ranked:
            start, end = job.passages[each.passage].normal.original(each.start, each.end)
            score = self.decoding.calibration(each.log_probability)
            answer = job.question.passages[each.passage][start:end]
            is_blank = self.decoding.respect_layout and stands_for_a_blank(texts[each.passage], each.start, each.end)
            found = self.decoding.is_found(each.logit) and not is_blank
            spans.append(Span(answer, start, end, score, each.passage, found))
        margin = ranked[0].logit
        given = self.decoding.settle(spans, margin, job.top_k)
        return Prediction(given, ranked[0].log_probability, margin, guesses=tuple(spans))


def check_top_k(top_k: object) -> int:
    if not isinstance(top_k, int) or isinstance(top_k, bool) or top_k < 1:
        raise DataError("'top_k' must be a whole number, 1 or more")
    TOP_K.check(top_k, "'top_k'")
    return top_k
