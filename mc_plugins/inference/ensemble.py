"""Several predictors as one. Their probabilities are averaged by character, so each may have its own tokenizer."""

import dataclasses
from collections.abc import Callable

import numpy as np
from overrides import override

from mc_plugins.data import Featurizer
from mc_plugins.data.features.featurizer import token_from, token_up_to
from mc_plugins.inference.predictor import Job, KnownPassages, Predictor, Work
from mc_plugins.inference.probabilities import TokenChances, probabilities_of
from mc_plugins.inference.ranking import Reading
from mc_plugins.scoring.spans import best_spans, log_sum_exp
from mc_plugins.types import Array, Question

_LEAST_CHANCE = 1e-30


@dataclasses.dataclass
class _MemberJob(Job):
    member: int = 0


@dataclasses.dataclass
class _EnsembleJob(Job):
    of_members: list[_MemberJob] = dataclasses.field(default_factory=list)

    @override
    def work(self) -> Work:
        return [item for job in self.of_members for item in job.work()]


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
        jobs = [
            _MemberJob(**vars(self._member(index).prepare(question, top_k, known, cut)), member=index)
            for index in range(len(self.members))
        ]
        return _EnsembleJob(question, top_k, jobs[0].passages, [], of_members=jobs)

    @override
    def read(self, work: Work) -> None:
        for index in range(len(self.members)):
            own = [item for item in work if isinstance(item[0], _MemberJob) and item[0].member == index]
            self._member(index).read(own)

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
                if len(offsets := job.passages[at].encoded.offsets):
                    sums[at] = sums.get(at, 0) + _on_tokens(tokens, offsets)
        # The logit of no answer is always zero.
        baseline = np.log(np.maximum(no_answer, _LEAST_CHANCE)) if self.decoding.no_answer else 0
        logits = {at: (np.log(np.maximum(chances, _LEAST_CHANCE)) - baseline).T for at, chances in sums.items()}
        return [self._reading(at, job.passages[at].encoded.offsets, both) for at, both in logits.items()]

    def _reading(self, passage: int, offsets: Array, logits: Array) -> Reading:
        start, end = logits
        (best,) = best_spans(start[None], end[None], self.decoding.max_span_tokens)
        start_total, end_total = log_sum_exp(logits).tolist()
        return Reading(passage, offsets, start, end, start_total, end_total, best)

    def _member(self, index: int) -> Predictor:
        """It reads as the ensemble has been told to."""
        return dataclasses.replace(self.members[index], decoding=self.decoding, batch_size=self.batch_size)


def _on_tokens(tokens: TokenChances, offsets: Array) -> Array:
    """A member's probabilities, moved to the tokens that hold the same characters."""
    starts, ends = token_from(offsets, tokens.offsets[:, 0]), token_up_to(offsets, tokens.offsets[:, 1])
    sides = [
        np.bincount(np.clip(places, 0, len(offsets) - 1), chances, len(offsets))
        for places, chances in zip((starts, ends), tokens.chances.T, strict=True)
    ]
    return np.stack(sides, axis=1)
