"""Changing an example's passage while its answers' offsets stay right."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mc_plugins.data.text.capitals import normalize_passage, normalize_question
from mc_plugins.types import Answer, Example

Move = Callable[[int], int | None]
"""Where an offset is in the new text, or None if what it marked has gone."""


class Edit(NamedTuple):
    """`text` takes the place of `passage[start:end]`. With `start == end` it is inserted."""

    start: int
    end: int
    text: str

    @property
    def growth(self) -> int:
        return len(self.text) - (self.end - self.start)


def edited(example: Example, edits: Iterable[Edit]) -> Example:
    """An answer that an edit cuts or deletes loses its offset. Text inserted at its edge stays outside it."""
    ordered, context = sorted(edits), example.context
    bounds = [0, *(offset for edit in ordered for offset in (edit.start, edit.end)), len(context)]
    if any(first > second for first, second in itertools.pairwise(bounds)):
        raise ValueError("edits must lie within the passage, and must not overlap")
    kept = [context[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    text = kept[0] + "".join(edit.text + after for edit, after in zip(ordered, kept[1:], strict=True))
    resizing = [edit for edit in ordered if edit.growth]

    def move_start(offset: int) -> int | None:
        if any(edit.start < offset < edit.end or (edit.start == offset and not edit.text) for edit in resizing):
            return None
        return offset + sum(edit.growth for edit in resizing if edit.end <= offset)

    def move_end(offset: int) -> int | None:
        if any(edit.start < offset < edit.end or (edit.end == offset and not edit.text) for edit in resizing):
            return None
        return offset + sum(edit.growth for edit in resizing if edit.start < offset)

    return _moved(example, text, move_start, move_end)


def in_normal_form(examples: Sequence[Example]) -> list[Example]:
    """The examples as a predictor would show them to the model."""
    passage_of = functools.cache(normalize_passage)

    def rewritten(example: Example) -> Example:
        passage = passage_of(example.context)
        question = normalize_question(example.question, [passage.text]).text
        if question != example.question:
            example = dataclasses.replace(example, question=question)
        if passage.text == example.context:
            return example
        return _moved(
            example, passage.text, lambda at: passage.rewritten(at, at)[0], lambda at: passage.rewritten(at, at)[1]
        )

    return [rewritten(example) for example in examples]


def _moved(example: Example, context: str, move_start: Move, move_end: Move) -> Example:
    def moved_answer(answer: Answer) -> Answer:
        if answer.start is None:
            return answer
        start, end = move_start(answer.start), move_end(answer.start + len(answer.text))
        return Answer(answer.text) if start is None or end is None else Answer(context[start:end], start)

    def moved_edges(edges: Iterable[tuple[int, float]], move: Move) -> tuple[tuple[int, float], ...]:
        return tuple((moved, chance) for offset, chance in edges if (moved := move(offset)) is not None)

    answers, teacher = example.answers and tuple(map(moved_answer, example.answers)), example.teacher
    if teacher:
        teacher = teacher._replace(
            starts=moved_edges(teacher.starts, move_start), ends=moved_edges(teacher.ends, move_end)
        )
    return dataclasses.replace(example, context=context, answers=answers, teacher=teacher)
