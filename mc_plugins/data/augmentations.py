"""Random changes to training questions and passages, drawn afresh in each epoch."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from overrides import override

from mc_plugins.config import Probability, Registrable
from mc_plugins.data.text.editing import Edit, edited
from mc_plugins.types import Example

_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_SENTENCE = re.compile(r"\S.*?(?:[.!?]\s+|$)", re.DOTALL)


class Augmentation(Registrable):
    """Overrides either method, or both. All of its random numbers must come from `rng`."""

    def question(self, text: str, rng: Random) -> str:
        return text

    def passage_edits(self, example: Example, rng: Random) -> Iterable[Edit]:
        """Edits that do not overlap. The answers move with them, and an edit that would lose one is skipped."""
        return ()


def with_question(example: Example, question: object) -> Example:
    if not isinstance(question, str):
        raise TypeError(f"question() must return the question's text, not {type(question).__name__}")
    return replace(example, question=question)


def with_edits(example: Example, edits: Iterable[Edit]) -> Example:
    """Applies those of an augmentation's edits that lose no answer."""
    placed = _placed_answers(example)
    harmless = [edit for edit in edits if _placed_answers(edited(example, [edit])) == placed]
    return edited(example, harmless) if harmless else example


def _placed_answers(example: Example) -> int:
    return sum(answer.start is not None for answer in example.answers or ())


@Augmentation.register("lower_case_question")
@dataclass(frozen=True)
class LowerCaseQuestion(Augmentation):
    """Writes the question as into a search box: in lower case, without its question mark."""

    probability: Probability = 0.2

    @override
    def question(self, text: str, rng: Random) -> str:
        return text.lower().rstrip("? ") if rng.random() < self.probability else text


@Augmentation.register("question_typo")
@dataclass(frozen=True)
class QuestionTypo(Augmentation):
    """Drops, doubles or swaps letters inside one of the question's words of four letters or more."""

    probability: Probability = 0.2

    @override
    def question(self, text: str, rng: Random) -> str:
        words = list(_LONG_WORD.finditer(text))
        if not words or rng.random() >= self.probability:
            return text
        word = rng.choice(words)
        at = rng.randrange(word.start() + 1, word.end() - 1)
        first, second = text[at], text[at + 1]
        return text[:at] + rng.choice([second, first + first + second, second + first]) + text[at + 2 :]


@Augmentation.register("drop_sentences")
@dataclass(frozen=True)
class DropSentences(Augmentation):
    """Drops each sentence of the passage that holds no part of an answer, with that probability."""

    probability: Probability = 0.1

    @override
    def passage_edits(self, example: Example, rng: Random) -> Iterable[Edit]:
        spans = [(each.start, each.start + len(each.text)) for each in example.answers or () if each.start is not None]
        for sentence in _SENTENCE.finditer(example.context):
            has_answer = any(start < sentence.end() and sentence.start() < end for start, end in spans)
            if rng.random() < self.probability and not has_answer:
                yield Edit(sentence.start(), sentence.end(), "")
