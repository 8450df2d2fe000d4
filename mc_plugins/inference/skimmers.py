"""The first of two stages: choosing the sentences that a slower model is to read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from overrides import override
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from mc_plugins.config import Probability, Registrable
from mc_plugins.data.text.retrieval import Retriever
from mc_plugins.types import Array


class Skim(NamedTuple):
    """A question, and one entry of the other fields for each sentence of its passages, in order.

    `chances` says how likely the skimmer's model thinks each sentence is to hold the answer. They add up to one, or
    are all zero if it has no model.
    """

    question: str
    sentences: Sequence[str]
    words: Sequence[int]
    chances: Array


class Skimmer(Registrable, ABC):
    """Picks sentences. If it names a `model`, that reads the whole text first.

    `weight` times that model's log probability of a span is added to the second model's logits for it. Its own answer
    stands if that scores `trust` or more, unless the pair may abstain.
    """

    default_type = "model"
    model: str | None = None
    weight: float = 0.0
    trust: float | None = None

    @abstractmethod
    def choose(self, skim: Skim) -> Iterable[int]:
        """The indices of the sentences to read, in any order."""


@Skimmer.register("model")
class ModelSkimmer(Skimmer):
    """The sentences in which `model`, which is any MODEL, expects the answer: more of them when it is in doubt.

    They are taken best first, up to `max_words`, while one has `min_chance` of holding the answer. Less likely ones
    fill the choice up to `min_words`, or to `min_share` of a long text. In choosing the answer, the model's log
    probabilities count `weight` times as much as those of the model that reads second.

    If the model's own answer scores `trust` or more, it stands and nothing is read again (null: never). A pair that
    may abstain trusts no answer, since the model can be sure of one that the text does not give.
    """

    def __init__(
        self,
        model: str = "builtin",
        weight: NonNegativeFloat = 0.3,
        min_chance: Probability = 0.02,
        min_words: NonNegativeInt = 0,
        min_share: Probability = 0.08,
        max_words: PositiveInt = 250,
        trust: Probability | None = 0.6,
    ) -> None:
        self.model = model
        self.weight = weight
        self.trust = trust
        self._min_chance = min_chance
        self._min_words = min_words
        self._min_share = min_share
        self._max_words = max_words

    @override
    def choose(self, skim: Skim) -> Iterable[int]:
        best_first = np.argsort(-skim.chances, kind="stable")
        words = np.array(skim.words)[best_first]
        likely = np.count_nonzero(skim.chances >= self._min_chance)
        filling = _fitting(words, max(self._min_words, self._min_share * words.sum()))
        return best_first[: min(max(likely, filling), _fitting(words, self._max_words))].tolist()


@Skimmer.register("bm25")
class Bm25Skimmer(Skimmer):
    """The sentences that share the rarest words with the question, up to `max_words`. It suits any language."""

    def __init__(self, max_words: PositiveInt = 250) -> None:
        self._max_words = max_words

    @override
    def choose(self, skim: Skim) -> Iterable[int]:
        best_first = Retriever(skim.sentences).best(skim.question, len(skim.sentences))
        return best_first[: _fitting(np.array(skim.words)[best_first], self._max_words)].tolist()


def _fitting(words: Array, budget: float) -> int:
    """How many of the first sentences fit the budget. The very first always does."""
    return max(1, int(words.cumsum().searchsorted(budget, side="right")))
