"""Random changes to training questions and passages, drawn afresh in each epoch."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from overrides import override

from mc_plugins.config import Probability, Registrable
from mc_plugins.data.text.editing import Edit, edited
from mc_plugins.data.text.layout import has_layout
from mc_plugins.data.text.sentences import sentence_spans
from mc_plugins.types import Example

_LONG_WORD = re.compile(r"[^\W\d_]{4,}")
_SENTENCE = re.compile(r"\S.*?(?:[.!?]\s+|$)", re.DOTALL)
_WORD = re.compile(r"[^\W_]+")
_SMALL_WORDS = frozenset(re.split(" ", "a an the is are was were be been do does did has have had of to that it there"))
_QUESTION_WORDS = frozenset(re.split(" ", "what which who whom whose when where why how many much"))
_WITHOUT_WHAT = 0.7
_HEADING_STYLES = ("{words}", "{words}", "# {words}", "## {words}", "{number}. {words}", "{words}:", "**{words}**")
_MARKERS = ("- ", "* ", "• ", "{}. ", "{}) ")
_AS_A_LIST, _NEW_PARAGRAPH = 0.2, 0.3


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


@Augmentation.register("keyword_question", yields=True)
@dataclass(frozen=True)
class KeywordQuestion(Augmentation):
    """Leaves out the question's articles, auxiliaries and the like, and mostly a `what` or `which` too."""

    probability: Probability = 0.1

    @override
    def question(self, text: str, rng: Random) -> str:
        if rng.random() >= self.probability:
            return text
        left_out = _SMALL_WORDS | {"what", "which"} if rng.random() < _WITHOUT_WHAT else _SMALL_WORDS
        return " ".join(word for word in text.rstrip("? ").split() if word.lower() not in left_out) or text


@Augmentation.register("add_layout", yields=True)
@dataclass(frozen=True)
class AddLayout(Augmentation):
    """Sets a passage of one line as a list, or as paragraphs, under headings made of its words and the question's."""

    probability: Probability = 0.2

    @override
    def passage_edits(self, example: Example, rng: Random) -> Iterable[Edit]:
        if rng.random() >= self.probability or has_layout(example.context):
            return []
        gaps = [(before[1], after[0]) for before, after in itertools.pairwise(sentence_spans(example.context))]
        spans = _answer_spans(example)
        gaps = [gap for gap in gaps if not any(start < gap[1] and gap[0] < end for start, end in spans)]
        style, gap = rng.choice(_HEADING_STYLES), rng.choice(["\n", "\n\n"])

        def heading() -> str:
            return style.format(words=_heading_words(example, rng), number=rng.randint(1, 12)) + gap

        if rng.random() < _AS_A_LIST:
            marker = rng.choice(_MARKERS)
            items = [Edit(*at, "\n" + marker.format(number)) for number, at in enumerate(gaps, start=2)]
            return [Edit(0, 0, heading() + marker.format(1)), *items]
        breaks = [Edit(*at, "\n\n" + rng.choice(["", heading()])) for at in gaps if rng.random() < _NEW_PARAGRAPH]
        return [Edit(0, 0, heading()), *breaks]


def _heading_words(example: Example, rng: Random) -> str:
    words = _WORD.findall(rng.choice([example.question, example.context, example.title or example.context]))
    words = [word for word in words if word.lower() not in _SMALL_WORDS | _QUESTION_WORDS] or ["Notes"]
    first = rng.randrange(len(words))
    heading = " ".join(words[first : first + rng.randint(1, 4)])
    return rng.choice([heading[0].upper() + heading[1:], heading.title(), heading.upper()])


def _answer_spans(example: Example) -> list[tuple[int, int]]:
    return [(each.start, each.start + len(each.text)) for each in example.answers or () if each.start is not None]


@Augmentation.register("drop_sentences")
@dataclass(frozen=True)
class DropSentences(Augmentation):
    """Drops each sentence of the passage that holds no part of an answer, with that probability."""

    probability: Probability = 0.1

    @override
    def passage_edits(self, example: Example, rng: Random) -> Iterable[Edit]:
        spans = _answer_spans(example)
        for sentence in _SENTENCE.finditer(example.context):
            has_answer = any(start < sentence.end() and sentence.start() < end for start, end in spans)
            if rng.random() < self.probability and not has_answer:
                yield Edit(sentence.start(), sentence.end(), "")
