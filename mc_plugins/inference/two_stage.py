"""Reading in two stages: a skimmer picks sentences, and a slower model reads only those."""

import dataclasses
import functools
from collections.abc import Callable, Iterator

import numpy as np
from overrides import override

from mc_plugins.data import Featurizer
from mc_plugins.data.features.featurizer import token_from, token_up_to
from mc_plugins.errors import ConfigError
from mc_plugins.inference.excerpts import Excerpt
from mc_plugins.inference.passages import KnownPassages, asked_of, passages_of
from mc_plugins.inference.predictor import Job, Predictor, Work, check_top_k
from mc_plugins.inference.probabilities import TokenChances, on_tokens, probabilities_of
from mc_plugins.inference.ranking import Reading, reading_of
from mc_plugins.inference.skimmers import Skim, Skimmer
from mc_plugins.types import Array, Question

# However sure the first model is, it can rule a span out only so far.
_LEAST_CHANCE = 1e-4
_SURE_LOGIT = 50.0


@dataclasses.dataclass
class TwoStageJob(Job):
    """`first_chances` and `excerpts` are by passage, and are known once the `second` job has been made.

    If the first model's answer `is_trusted`, there is no such job.
    """

    predictor: "TwoStage"
    first: Job | None = None
    is_trusted: bool = False
    second: Job | None = None
    first_chances: dict[int, TokenChances] = dataclasses.field(default_factory=dict)
    excerpts: dict[int, Excerpt] = dataclasses.field(default_factory=dict)

    @override
    def take_work(self) -> Work:
        if self.first and (work := self.first.take_work()):
            return work
        if self.second is None and not self.is_trusted:
            self.is_trusted = self.predictor.trusts(self)
            self.second = None if self.is_trusted else self.predictor.second_job(self)
        return self.second.take_work() if self.second else []


@dataclasses.dataclass(frozen=True, kw_only=True)
class TwoStage(Predictor):
    """Its featurizer and network are those of `second`. `first` is the skimmer's model, if it has one."""

    skimmer: Skimmer
    first: Predictor | None
    second: Predictor

    @property
    @override
    def runs_on(self) -> str:
        return f"{self.first.runs_on}, then {self.second.runs_on}" if self.first else self.second.runs_on

    @override
    def with_featurizers(self, change: Callable[[Featurizer], Featurizer]) -> Predictor:
        second = self.second.with_featurizers(change)
        return dataclasses.replace(self, featurizer=second.featurizer, second=second)

    @override
    def prepare(self, question: Question, top_k: int = 1, known: KnownPassages | None = None, cut: bool = False) -> Job:
        check_top_k(top_k)
        known = {} if known is None else known
        first = self._first_as_told.prepare(question, 1, known, cut) if self._first_as_told else None
        return TwoStageJob(
            self, question, top_k, first.passages if first else passages_of(question, known), first=first
        )

    def trusts(self, job: TwoStageJob) -> bool:
        if job.first is None or self.skimmer.trust is None or self.decoding.threshold is not None:
            return False
        best = job.first.predictor.finish(job.first).best
        return bool(best.answer) and best.score >= self.skimmer.trust

    def second_job(self, job: TwoStageJob) -> Job:
        """The question, asked of one excerpt for each passage in which the skimmer chooses a sentence."""
        if job.first:
            job.first_chances = probabilities_of(job.first.predictor.readings(job.first), False).passages
        skim = _skim_of(job)
        chosen = set(self.skimmer.choose(skim)) if skim.sentences else set()
        if not all(0 <= index < len(skim.sentences) for index in chosen):
            raise ConfigError(f"{type(self.skimmer).__name__} chose a sentence that the text does not have")
        passed = 0
        for at, passage in job.passages.items():
            count = len(passage.sentences)
            if own := {index - passed for index in chosen if passed <= index < passed + count}:
                job.excerpts[at] = Excerpt(passage, own)
            passed += count
        texts = tuple(excerpt.text for excerpt in job.excerpts.values())
        priors = tuple(job.question.priors[at] for at in job.excerpts) if job.question.priors else ()
        return self._second_as_told.prepare(Question(skim.question, texts, priors))

    @override
    def readings(self, job: Job) -> list[Reading]:
        """One for each run of sentences in each window, so that no answer reaches across what was left out."""
        assert isinstance(job, TwoStageJob)
        if job.first and job.is_trusted:
            return _leaving_no_doubt(job.first.predictor.readings(job.first), self.decoding.max_span_tokens)
        assert job.second
        readings = []
        for at, offsets, start, end in _in_passages(job, job.second):
            if at in job.first_chances:
                votes = self.skimmer.weight * _votes_at(job.first_chances[at], offsets)
                start, end = start + votes[:, 0], end + votes[:, 1]
            readings.append(reading_of(at, offsets, start, end, self.decoding.max_span_tokens))
        return readings

    @functools.cached_property
    def _first_as_told(self) -> Predictor | None:
        first = self.first and self.first.with_decoding(retrieve=self.decoding.retrieve)
        return first and dataclasses.replace(first, batch_size=self.batch_size)

    @functools.cached_property
    def _second_as_told(self) -> Predictor:
        decoding = dataclasses.replace(self.decoding, retrieve=None)
        return dataclasses.replace(self.second, decoding=decoding, batch_size=self.batch_size)


def _leaving_no_doubt(readings: list[Reading], max_span_tokens: int | None) -> list[Reading]:
    """The same probabilities, from logits that are far above that of no answer, which is zero."""
    lift = _SURE_LOGIT - max(each.best.logit for each in readings) / 2
    return [
        reading_of(each.passage, each.offsets, each.start + lift, each.end + lift, max_span_tokens) for each in readings
    ]


def _skim_of(job: TwoStageJob) -> Skim:
    sentences: list[str] = []
    words: list[int] = []
    chances = [np.zeros(0)]
    for at, passage in job.passages.items():
        sentences += passage.sentence_texts
        words += passage.sentence_words
        if at in job.first_chances and len(passage.sentences):
            chances.append(on_tokens(job.first_chances[at], passage.sentences).mean(1))
        else:
            chances.append(np.zeros(len(passage.sentences)))
    return Skim(asked_of(job.question, job.passages), sentences, words, np.concatenate(chances))


def _in_passages(job: TwoStageJob, second: Job) -> Iterator[tuple[int, Array, Array, Array]]:
    """The second model's logits, run by run, each with its passage and its tokens' offsets there."""
    excerpts = list(job.excerpts.items())
    for reading in second.predictor.readings(second):
        at, excerpt = excerpts[reading.passage]
        offsets, normal = reading.offsets, second.passages[reading.passage].normal
        if normal.starts is not None:
            offsets = np.array([normal.original(*token) for token in offsets.tolist()])
        for tokens, in_passage in excerpt.tokens_by_run(offsets):
            if np.isfinite(reading.start[tokens]).any():
                yield at, in_passage, reading.start[tokens], reading.end[tokens]


def _votes_at(tokens: TokenChances, offsets: Array) -> Array:
    """For each of another model's tokens, the log chances of the tokens in which it starts and ends.

    They are relative to the passage's best, so that doubt which comes from a long text, or from other passages, does
    not count toward there being no answer.
    """
    starts = np.minimum(token_from(tokens.offsets, offsets[:, 0]), len(tokens.offsets) - 1)
    ends = np.maximum(token_up_to(tokens.offsets, offsets[:, 1]), 0)
    chances = np.stack([tokens.chances[starts, 0], tokens.chances[ends, 1]], axis=1)
    return np.log(chances / np.maximum(tokens.chances.max(0), np.finfo(float).tiny) + _LEAST_CHANCE)
