"""Holding out part of the training data."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from mc_plugins.data.text.kinship import groups_of, near_duplicates, question_key, sharing
from mc_plugins.errors import DataError
from mc_plugins.types import Example

logger = logging.getLogger(__name__)

type Parts = tuple[list[Example], list[Example]]


@dataclass(frozen=True)
class Holdout:
    """Holds out whole passages, whole articles (by title), or the tail of the file.

    With `keep_related_together`, nearly equal passages stay on one side, and so do passages that share a question with
    its answer. The choice follows the text and not the random seed, so that all runs on a file are scored alike.
    """

    fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1
    by: Literal["passage", "article", "tail"] = "passage"
    keep_related_together: bool = True

    def split(self, examples: Sequence[Example]) -> Parts:
        """The examples to train on, and those held out."""
        wanted = max(1, round(len(examples) * self.fraction))
        unit = self.by if self.by != "article" or any(each.title for each in examples) else "passage"
        if self.by == "tail":
            kept, held = list(examples[:-wanted]), list(examples[-wanted:])
        else:
            groups = [each.title if unit == "article" and each.title else each.context for each in examples]
            kept, held = _by_groups(examples, groups, wanted, len(examples))
            if self.keep_related_together:
                kept, held = self._with_kin_together(examples, groups, wanted) or _without_repeats(kept, held)
        if not kept or not held:
            single = "question" if self.by == "tail" else unit
            raise DataError(
                f"the data has a single {single}, so none can be held out; add more, or give validation data"
            )
        reason = "" if unit == self.by else ", since the data has no titles"
        logger.info("holding out %s of %s questions, by %s%s", f"{len(held):,}", f"{len(examples):,}", unit, reason)
        return kept, held

    def unrelated(self, examples: Sequence[Example], held: Sequence[Example]) -> list[Example]:
        """The examples of another file that give away nothing of what was held out."""
        held_passages = dict.fromkeys(example.context for example in held)
        roots = groups_of(near_duplicates(list(held_passages | dict.fromkeys(each.context for each in examples))))
        held_roots = {roots.get(passage, passage) for passage in held_passages}
        held_questions = set(map(question_key, held)) - {None}
        held_titles = {example.title for example in held if example.title and self.by == "article"}
        return [
            example
            for example in examples
            if roots.get(example.context, example.context) not in held_roots
            and question_key(example) not in held_questions
            and example.title not in held_titles
        ]

    def _with_kin_together(self, examples: Sequence[Example], groups: Sequence[str], wanted: int) -> Parts | None:
        """Forms that all share a template, or a question and its answer, would be one group. Then those ties go."""
        passages = [example.context for example in examples]
        ties = [*zip(passages, groups, strict=True), *near_duplicates(list(dict.fromkeys(passages)))]
        repeats = sharing(zip(map(question_key, examples), passages, strict=True))
        most = (len(examples) + wanted) // 2
        for pairs in (ties + repeats, ties):
            roots = groups_of(pairs)
            names: dict[str, str] = {}
            for group in sorted(set(groups), key=_order):
                names.setdefault(roots[group], group)
            kept, held = _by_groups(examples, [names[roots[group]] for group in groups], wanted, most)
            if len(held) >= wanted / 2:
                return _without_repeats(kept, held)
        if len(set(groups)) > 1:
            logger.warning("most passages are nearly the same text, so the held-out score speaks only for more of it")
        return None


def _order(group: str) -> bytes:
    return hashlib.sha256(group.encode()).digest()


def _by_groups(examples: Sequence[Example], groups: Sequence[str], wanted: int, most: int) -> Parts:
    sizes = Counter(groups)
    chosen: set[str] = set()
    count = 0
    for group in sorted(sizes, key=_order):
        if count < wanted and count + sizes[group] <= most and len(chosen) < len(sizes) - 1:
            chosen.add(group)
            count += sizes[group]
    sides: Parts = [], []
    for example, group in zip(examples, groups, strict=True):
        sides[group in chosen].append(example)
    return sides


def _without_repeats(kept: list[Example], held: list[Example]) -> Parts:
    """Leaves out the held-out questions that training would give away, or else their twins in training."""
    trained = set(map(question_key, kept)) - {None}
    fresh = [example for example in held if question_key(example) not in trained]
    if not fresh:
        given_away = set(map(question_key, held)) - {None}
        rest = [example for example in kept if question_key(example) not in given_away]
        if 0 < len(rest) < len(kept):
            logger.info("left out %d questions that repeat a held-out one with its answer", len(kept) - len(rest))
        return rest or kept, held
    if len(fresh) < len(held):
        logger.info("left out %d held-out questions that training has with the same answer", len(held) - len(fresh))
    return kept, fresh
