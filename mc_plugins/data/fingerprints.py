"""Recognising the questions that a model has met before, in any file and order, without keeping their text.

A print comes from a short tag of the question and one of the passage. The tags are just long enough to tell the texts
of one data set apart, so that a guess at a secret in them is confirmed by chance once in a few thousand times.
"""

import base64
import functools
import hashlib
import logging
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mc_plugins.data.readers.labelled import checksum
from mc_plugins.data.text.normal_form import folded
from mc_plugins.types import Array, Example, Json

logger = logging.getLogger(__name__)

TRAINING, VALIDATION, CALIBRATION = "training", "validation", "calibration"
_TAGS_FOR_EACH_TEXT = 4096
_SIGNIFICANCE = 1e-3


def fingerprints(examples: Sequence[Example], use: str) -> Json:
    """What an archive keeps of the examples that served this use."""
    questions, passages = len({each.question for each in examples}), len({each.context for each in examples})
    prints = np.unique(_prints(examples, questions, passages))
    return {
        "use": use,
        "questions": questions,
        "passages": passages,
        "prints": base64.b64encode(prints.tobytes()).decode(),
    }


def already_seen(known: Iterable[Json], examples: Sequence[Example]) -> dict[str, int]:
    """For each use that some of the examples have served, how many of them did."""
    return {use: int(matches.sum()) for use, matches in _matches(known, examples).items()}


def unseen(known: Iterable[Json], examples: Sequence[Example]) -> list[Example]:
    """The examples that have served no use yet."""
    seen = np.any([np.zeros(len(examples), bool), *_matches(known, examples).values()], axis=0)
    return [example for example, is_seen in zip(examples, seen.tolist(), strict=True) if not is_seen]


def is_whole_set(known: Json) -> bool:
    """Whether examples are known by one checksum in place of prints, which recognises only all of them in order."""
    return "sha256" in known


def _matches(known: Iterable[Json], examples: Sequence[Example]) -> dict[str, Array]:
    seen: dict[str, Array] = {}
    for each in known:
        matches = _matching(each, examples)
        if matches.any():
            seen[each["use"]] = matches | seen.get(each["use"], False)
    return seen


def _matching(known: Json, examples: Sequence[Example]) -> Array:
    if is_whole_set(known):
        return np.full(len(examples), len(examples) == known["questions"] and checksum(examples) == known["sha256"])
    prints = np.frombuffer(base64.b64decode(known["prints"]), "<u4")
    matches = np.isin(_prints(examples, known["questions"], known["passages"]), prints)
    return matches & _is_beyond_chance(examples, matches)


def warn_if_trained_on(seen: Mapping[str, int], total: int, label: str) -> None:
    if TRAINING in seen:
        counts = f"{seen[TRAINING]:,} of the {total:,}"
        logger.warning(
            "%s: the model trained on %s questions, so the score overstates how it does on new ones", label, counts
        )


def _prints(examples: Sequence[Example], questions: int, passages: int) -> Array:
    @functools.cache
    def tag(text: str, texts: int) -> int:
        return _hash(folded(text), 8) % (texts * _TAGS_FOR_EACH_TEXT)

    pairs = (f"{tag(each.question, questions)} {tag(each.context, passages)}" for each in examples)
    return np.array([_hash(pair, 4) for pair in pairs], "<u4")


def _hash(text: str, size: int) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=size).digest())


def _is_beyond_chance(examples: Sequence[Example], matches: Array) -> bool:
    """Under a question that was asked before, a new passage matches by chance. Those matches are Poisson's."""
    by_passage: Counter[str] = Counter()
    for example, is_match in zip(examples, matches.tolist(), strict=True):
        by_passage[example.context] += is_match
    found, expected = sum(count > 0 for count in by_passage.values()), len(by_passage) / _TAGS_FOR_EACH_TEXT
    fewer = sum(math.exp(n * math.log(expected) - expected - math.lgamma(n + 1)) for n in range(found))
    return 1 - fewer < _SIGNIFICANCE
