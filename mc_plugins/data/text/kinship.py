"""Which passages are nearly the same text, and which questions repeat one another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import regex

from mc_plugins.data.text.normal_form import folded, normalize
from mc_plugins.data.text.tokenizers import UNSPACED
from mc_plugins.types import Array, Example

_WORD = regex.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_NOT_WORD = regex.compile(r"\W+")
# Common phrases are first found in other passages, so this share of the runs is enough to be compared in full.
_WORTH_COMPARING = 0.15


def near_duplicates(passages: Sequence[str], share: float = 0.5) -> list[tuple[str, str]]:
    """Pairs that have that share of the shorter one's runs of three words in common.

    A passage is compared only with those in which its runs first stood, which joins all copies at little cost.
    """
    ids: dict[str, int] = defaultdict(lambda: len(ids) + 1)
    runs = [_runs([ids[word] for word in _WORD.findall(normalize(text).text.casefold())]) for text in passages]
    sizes = np.array([len(each) for each in runs])
    holders = np.repeat(np.arange(len(passages)), sizes)
    _, firsts, kinds = np.unique(np.concatenate(runs), return_index=True, return_inverse=True)
    pairs, shared = np.unique(holders * len(passages) + holders[firsts][kinds], return_counts=True)
    later, first = np.divmod(pairs, len(passages))
    shorter = np.minimum(sizes[later], sizes[first])
    candidates = np.stack([later, first, shorter], axis=1)[(later != first) & (shared >= _WORTH_COMPARING * shorter)]
    return [
        (passages[a], passages[b])
        for a, b, size in candidates.tolist()
        if len(np.intersect1d(runs[a], runs[b], assume_unique=True)) >= share * size
    ]


def _runs(words: list[int]) -> Array:
    ids = np.array(words + [0] * (3 - len(words)), np.int64)
    return np.unique((ids[:-2] << 42) ^ (ids[1:-1] << 21) ^ ids[2:])


def question_key(example: Example) -> tuple[str, str] | None:
    """Equal for the same question with the same answer. An unanswerable one gives nothing away."""
    if not example.answers:
        return None
    return _NOT_WORD.sub("", folded(example.question)), folded(example.answers[0].text)


def sharing(keys: Iterable[tuple[Hashable, str]]) -> list[tuple[str, str]]:
    """Pairs that join all the passages of each key. The key None joins none."""
    firsts: dict[Hashable, str] = {}
    return [(passage, firsts.setdefault(key, passage)) for key, passage in keys if key is not None]


def groups_of(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each text in the pairs, the one that stands for all that it is joined to."""
    parents: dict[str, str] = {}

    def root(text: str) -> str:
        while parents.setdefault(text, text) != text:
            parents[text] = parents[parents[text]]
            text = parents[text]
        return text

    for one, other in pairs:
        first, second = root(one), root(other)
        parents[first] = second
    return {text: root(text) for text in parents}
