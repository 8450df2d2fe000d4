"""The windows to train on, each with its target."""

import dataclasses
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mc_plugins.data import Featurizer
from mc_plugins.data.features.featurizer import covering_tokens
from mc_plugins.data.text.retrieval import Retriever
from mc_plugins.errors import DataError
from mc_plugins.training.drawing import QuestionDraw, WindowDraw
from mc_plugins.training.samples import NO_ANSWER, Sample
from mc_plugins.training.settings import TrainingFilter
from mc_plugins.types import Array, Encoded, Example, Window

logger = logging.getLogger(__name__)

_RIVAL_PASSAGES = 3
_UNTITLED_GROUP = 50


def reason_to_drop(limits: TrainingFilter, question: Encoded, passage: Encoded, answer_end: int) -> str | None:
    checks = (
        ("a passage of over {} tokens", limits.max_passage_tokens, len(passage.ids)),
        ("a question of over {} tokens", limits.max_question_tokens, len(question.ids)),
        ("an answer that ends past token {}", limits.max_answer_end, answer_end),
    )
    return next((reason.format(limit) for reason, limit, size in checks if limit and size > limit), None)


def answer_tokens(example: Example, passage: Encoded) -> tuple[int, int] | None:
    """The tokens of the first gold answer that is in the passage."""
    return next(filter(None, (covering_tokens(passage.offsets, answer) for answer in example.answers or ())), None)


class TrainingSet:
    """`examples` are those that were kept, and `samples` their windows that have a target.

    `negatives` is None unless the model has a position for no answer. `weights` has each example's weight. With
    `windows_per_question`, a batch is made of whole questions, each with up to that many windows.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        featurizer: Featurizer,
        limits: TrainingFilter,
        negatives: float | None,
        weights: Sequence[float] | None = None,
        windows_per_question: int | None = None,
        answering_negatives: bool = False,
    ) -> None:
        self.examples: list[Example] = []
        self.samples: list[Sample] = []
        self._negatives: list[Sample] = []
        self._ids = itertools.count()
        self._featurizer = featurizer
        self._limits = limits
        self._no_answer = negatives is not None
        self._keeps_negatives = self._no_answer or windows_per_question is not None
        self._passages = {text: featurizer.encode(text) for text in dict.fromkeys(each.context for each in examples)}
        dropped: Counter[str] = Counter()
        kept_weights = []
        all_rivals = (
            _rivals(examples, answering_negatives) if negatives or windows_per_question else itertools.repeat([])
        )
        for example, rivals, weight in zip(examples, all_rivals, weights or itertools.repeat(1.0), strict=False):
            if reason := self._add(example, rivals):
                dropped[reason] += 1
            else:
                self.examples.append(example)
                kept_weights.append(weight)
        reasons = "; ".join(f"{count:,} with {reason}" for reason, count in dropped.items())
        if not self.samples:
            raise DataError(f"no question is left to train on: {reasons}")
        if dropped:
            logger.warning("left out of training: %s", reasons)
        self._pool = self.samples + self._negatives
        questions = np.array([sample.question for sample in self._pool])
        lengths, by_sample = np.array([len(sample.window) for sample in self._pool]), np.array(kept_weights)[questions]
        self.draw: WindowDraw | QuestionDraw
        if windows_per_question:
            self.draw = QuestionDraw(lengths, by_sample, len(self.samples), questions, windows_per_question)
        else:
            self.draw = WindowDraw(lengths, by_sample, len(self.samples), negatives or 0)

    def __len__(self) -> int:
        """The size of an epoch, in the unit that `batch_size` counts."""
        return len(self.draw)

    def batches(self, batch_size: int, seed: int, epoch: int) -> list[Array]:
        """An epoch's batches, each as the indices that `pick` takes."""
        return self.draw.batches(batch_size, np.random.default_rng([seed, epoch]))

    def pick(self, indices: Array) -> list[Sample]:
        return [self._pool[index] for index in indices.tolist()]

    def _add(self, example: Example, rivals: list[str]) -> str | None:
        """Adds an example's windows, or says why it cannot."""
        passage = self._passages[example.context]
        question = self._featurizer.encode_question(example.question, passage)
        span = answer_tokens(example, passage)
        if not len(question.ids) or not len(passage.ids):
            return "an empty question or passage"
        if example.answers and span is None:
            return "an answer that is not in the passage"
        if not example.answers and not self._no_answer:
            return "no answer (set decoding.no_answer to learn from them)"
        if reason := reason_to_drop(self._limits, question, passage, span[1] + 1 if span else 0):
            return reason
        windows = self._featurizer.windows(question, passage)
        if span is None:
            # One window stands for the question in every epoch; a long text's others are drawn like any negatives.
            self.samples.append(self._sample(example, windows.pop(_likeliest(example, windows))))
            others = windows
        else:
            first, last = span
            holding = [window for window in windows if window.first <= first and last < window.last]
            if not holding:
                return "an answer that no window holds whole"
            self.samples += [self._sample(example, each, first - each.first, last - each.first) for each in holding]
            others = [window for window in windows if window.last <= first or last < window.first]
        if self._keeps_negatives:
            self._negatives += [self._sample(example, window) for window in others]
        if self._keeps_negatives and not others:
            for rival in rivals:
                elsewhere = dataclasses.replace(example, context=rival, answers=(), teacher=None)
                first_windows = self._featurizer.windows(question, self._passages[rival])[:1]
                self._negatives += [self._sample(elsewhere, window) for window in first_windows]
        return None

    def _sample(self, example: Example, window: Window, start: int = NO_ANSWER, end: int = NO_ANSWER) -> Sample:
        return Sample(next(self._ids), len(self.examples), example, window, start, end)


def _likeliest(example: Example, windows: Sequence[Window]) -> int:
    """The index of the window that looks most like the question."""
    if len(windows) == 1:
        return 0
    texts = (example.context[window.offsets[0, 0] : window.offsets[-1, 1]] for window in windows)
    return Retriever(texts).best(example.question, 1)[0]


def _rivals(examples: Sequence[Example], may_answer: bool) -> Iterator[list[str]]:
    """For each question, the passages of its article that look most like its own but do not hold its answer.

    Unless they `may_answer`, none has its own answer to the same question, as another filled-in form does.
    """
    titles = {example.context: example.title for example in examples}
    groups: dict[object, list[str]] = defaultdict(list)
    group_of = {}
    for number, (passage, title) in enumerate(titles.items()):
        group_of[passage] = title or number // _UNTITLED_GROUP
        groups[group_of[passage]].append(passage)
    retrievers = {group: Retriever(passages) for group, passages in groups.items() if len(passages) > 1}
    answered = {(each.question, each.context) for each in examples if each.answers and not may_answer}
    for example in examples:
        group, answers = group_of[example.context], example.answers or ()
        if group not in retrievers or not answers:
            yield []
            continue
        ranked = (groups[group][index] for index in retrievers[group].best(example.question, 4 * _RIVAL_PASSAGES))
        unanswered = (passage for passage in ranked if (example.question, passage) not in answered)
        usable = (passage for passage in unanswered if not any(answer.text in passage for answer in answers))
        yield list(itertools.islice(usable, _RIVAL_PASSAGES))
