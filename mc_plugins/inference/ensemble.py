"""Several predictors as one. Their probabilities are averaged by character, so each may have its own tokenizer."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np
from overrides import override

from mc_plugins.data import Featurizer
from mc_plugins.inference.passages import KnownPassages
from mc_plugins.inference.predictor import Job, Predictor, Work, take_work
from mc_plugins.inference.probabilities import on_tokens, probabilities_of
from mc_plugins.inference.ranking import Reading, reading_of
from mc_plugins.types import Array, Question

_LEAST_CHANCE = 1e-30


@dataclasses.dataclass
class _EnsembleJob(Job):
    of_members: list[Job] = dataclasses.field(default_factory=list)

    @override
    def take_work(self) -> Work:
        return take_work(self.of_members)


@dataclasses.dataclass(frozen=True)
class Ensemble(Predictor):
    """Its featurizer and network are the first member's. Answers are spans of that one's tokens."""

    members: tuple[Predictor, ...] = ()

    @override
    def with_featurizers(self, change: Callable[[Featurizer], Featurizer]) -> Predictor:
        members = tuple(member.with_featurizers(change) for member in self.members)
        return dataclasses.replace(self, featurizer=members[0].featurizer, members=members)

    @override
    def prepare(self, question: Question, top_k: int = 1, known: KnownPassages | None = None, cut: bool = False) -> Job:
        known = {} if known is None else known
        jobs = [member.prepare(question, top_k, known, cut) for member in self._as_told]
        return _EnsembleJob(self, question, top_k, jobs[0].passages, of_members=jobs)

    @override
    def readings(self, job: Job) -> list[Reading]:
        """One for each passage, whose logits are the logs of the members' mean probabilities."""
        assert isinstance(job, _EnsembleJob)
        sums: dict[int, Array] = {}
        no_answer = np.zeros(2)
        for member, member_job in zip(self.members, job.of_members, strict=True):
            probabilities = probabilities_of(member_job.readings, self.decoding.no_answer and member.decoding.no_answer)
            no_answer += probabilities.no_answer
            for at, tokens in probabilities.passages.items():
                if len(offsets := job.passages[at].encoded(self.featurizer).offsets):
                    sums[at] = sums.get(at, 0) + on_tokens(tokens, offsets)
        # The logit of no answer is always zero.
        baseline = np.log(np.maximum(no_answer, _LEAST_CHANCE)) if self.decoding.no_answer else 0
        logits = {at: (np.log(np.maximum(chances, _LEAST_CHANCE)) - baseline).T for at, chances in sums.items()}
        return [
            reading_of(at, job.passages[at].encoded(self.featurizer).offsets, start, end, self.decoding.max_span_tokens)
            for at, (start, end) in logits.items()
        ]

    @functools.cached_property
    def _as_told(self) -> list[Predictor]:
        """The members, reading as the ensemble has been told to."""
        return [dataclasses.replace(each, decoding=self.decoding, batch_size=self.batch_size) for each in self.members]
