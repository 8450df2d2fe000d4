"""SQuAD's exact match and F1."""

import re
import string
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from mc_plugins.types import Example, Json

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")
_HAN_OR_KANA = re.compile("([\u3005\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f])")


class Scores(NamedTuple):
    """One question's scores, from 0 to 1."""

    exact_match: float
    f1: float


def normalize(text: str, by_character: bool = False) -> list[str]:
    """The official tokens. `by_character` also drops all Unicode punctuation and splits Chinese and Japanese."""
    text = text.lower().translate(_PUNCTUATION)
    if by_character:
        text = _HAN_OR_KANA.sub(r" \1 ", "".join(c for c in text if not unicodedata.category(c).startswith("P")))
    return _ARTICLES.sub(" ", text).split()


def score_answers(
    examples: Sequence[Example], answers: Sequence[str | None], by_character: bool = False
) -> list[Scores]:
    """Scores each answer against its question's best gold answer; None, for a missing one, scores zero.

    Data with an unanswerable question follows the SQuAD 2.0 script, and other data the 1.1 script. They
    differ on gold answers of which normalising leaves nothing, such as `the`.
    """
    version_2 = any(not example.answers for example in examples)
    scores = []
    for example, answer in zip(examples, answers, strict=True):
        golds = [normalize(text, by_character) for text in {gold.text for gold in example.answers or ()}]
        if version_2:
            golds = [gold for gold in golds if gold] or [[]]
        if answer is None:
            scores.append(Scores(0.0, 0.0))
            continue
        given = normalize(answer, by_character)
        exact = float(given in golds)
        scores.append(Scores(exact, exact if version_2 and not given else max(_f1(given, gold) for gold in golds)))
    return scores


def _f1(given: list[str], gold: list[str]) -> float:
    shared = sum(min(given.count(word), gold.count(word)) for word in set(given).intersection(gold))
    return 2 * shared / (len(given) + len(gold)) if shared else 0.0


def averages(scores: Sequence[Scores]) -> Json:
    return {
        "exact_match": 100 * sum(score.exact_match for score in scores) / len(scores),
        "f1": 100 * sum(score.f1 for score in scores) / len(scores),
        "total": len(scores),
    }


def summarize(examples: Sequence[Example], scores: Sequence[Scores]) -> Json:
    """The official figures, with the answerable and unanswerable parts apart if there are both kinds."""
    summary = averages(scores)
    if any(not example.answers for example in examples):
        for name, answerable in (("answerable", True), ("unanswerable", False)):
            part = [
                score for example, score in zip(examples, scores, strict=True) if bool(example.answers) == answerable
            ]
            if part:
                summary[name] = averages(part)
    return summary
