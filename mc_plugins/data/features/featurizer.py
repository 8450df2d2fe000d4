"""From texts to windows, and from windows to batches."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mc_plugins.config import Registrable
from mc_plugins.data.features.padding import coarse_length, pad_axis
from mc_plugins.errors import ConfigError
from mc_plugins.types import Answer, Array, Batch, Encoded, Example, Inputs, Json, Window

logger = logging.getLogger(__name__)


class Featurizer(Registrable, ABC):
    """Owns the vocabulary, cuts passages into overlapping windows and turns those into a network's inputs.

    Every text that it is given is in its normal form already.
    """

    default_type = "words"
    special_tokens = 0
    """How many tokens a model's input has beside those of the question and the window."""
    feeds_small_models = False
    """Small models share a GPU in a sweep, train in two processes on a CPU, and are fine-tuned at a high rate."""
    can_export = False
    """Whether the ONNX exporter knows which axes of its batches vary."""
    prefers_int8 = False
    """Its models are nearly all matrix products, so on a CPU they run in int8 unless told otherwise."""

    def __init__(self, window_tokens: int, overlap_tokens: int, max_question_tokens: int) -> None:
        if overlap_tokens >= window_tokens:
            raise ConfigError(f"overlap_tokens ({overlap_tokens}) must be below window_tokens ({window_tokens})")
        self.window_tokens = window_tokens
        self.overlap_tokens = overlap_tokens
        self.max_question_tokens = max_question_tokens
        self._has_capped = False

    def resized(self, window_tokens: int, overlap_tokens: int, max_question_tokens: int) -> Self:
        """A featurizer with the same vocabulary and other windows."""
        other = copy.copy(self)
        Featurizer.__init__(other, window_tokens, overlap_tokens, max_question_tokens)
        return other

    @property
    def has_no_answer_token(self) -> bool:
        """Whether the input holds a token such as [CLS], at which a model can point to say that there is no answer."""
        return False

    def source_files(self) -> dict[str, str]:
        """The locations that `fit` reads, each under a name for what it is."""
        return {}

    def finetuning_overrides(self) -> Json:
        """The keys of its own config that should change when its model is fine-tuned on a user's data."""
        return {}

    def inputs_before_fit(self) -> Inputs | None:
        """Inputs on which a model can be built to check its config before any data is read, if there are such."""
        return None

    @abstractmethod
    def fit(self, examples: Sequence[Example]) -> None:
        """Builds the vocabulary. Nothing else in a featurizer may read a file or download."""

    def extend(self, examples: Sequence[Example]) -> None:
        """Adds to a fitted vocabulary, keeping every id."""

    @abstractmethod
    def files(self) -> dict[str, bytes]:
        """All that `restore` needs, by file name."""

    @abstractmethod
    def restore(self, files: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def inputs(self) -> Inputs: ...

    @abstractmethod
    def encode(self, text: str) -> Encoded: ...

    def encode_question(self, text: str, passage: Encoded) -> Encoded:
        """A featurizer may read a question in the light of the passage of which it is asked."""
        return self.encode(text)

    @abstractmethod
    def collate(self, windows: Sequence[Window]) -> Batch: ...

    def padded(self, batch: Batch) -> Batch:
        """The batch in one of a few shapes, for CUDA graphs. The logits of its real tokens stay as they were.

        Zeros are added along axis 1 of the arrays whose names start with `passage` or `question`. A featurizer
        with other arrays that vary in size pads those too.
        """
        tokens = coarse_length(batch["passage_mask"].shape[1], self.window_tokens)
        question = coarse_length(batch["question_mask"].shape[1], self.max_question_tokens)
        return (
            batch
            | {name: pad_axis(x, 1, tokens) for name, x in batch.items() if name.startswith("passage")}
            | {name: pad_axis(x, 1, question) for name, x in batch.items() if name.startswith("question")}
        )

    def windows(self, question: Encoded, passage: Encoded) -> list[Window]:
        """Windows that cover the passage. Where two overlap, each owns the half nearer to its middle."""
        if len(question.ids) > self.max_question_tokens and not self._has_capped:
            self._has_capped = True
            logger.warning(
                "a question has %d tokens; only the first %d of any question are read (featurizer.max_question_tokens)",
                len(question.ids),
                self.max_question_tokens,
            )
        asked = question.ids[: self.max_question_tokens]
        if not len(passage.ids) or not len(asked):
            return []
        stride, half = self.window_tokens - self.overlap_tokens, self.overlap_tokens // 2
        windows = []
        for low, high in self.sections(passage):
            for first in range(low, max(high - self.overlap_tokens, low + 1), stride):
                last = min(first + self.window_tokens, high)
                owned = (half if first > low else 0, last - first if last == high else stride + half)
                windows.append(Window(asked, passage, first, last, owned))
        return windows

    def sections(self, passage: Encoded) -> Iterable[tuple[int, int]]:
        """The runs of tokens that are read apart: no window reaches from one into the next."""
        return [(0, len(passage.ids))]


def covering_tokens(offsets: Array, answer: Answer) -> tuple[int, int] | None:
    """The first and last token that an answer touches."""
    if answer.start is None:
        return None
    first, last = token_from(offsets, answer.start), token_up_to(offsets, answer.start + len(answer.text))
    return (first, last) if first <= last else None


def token_from(offsets: Array, start: Any) -> Any:
    """The token in which a span with that start begins, or the next one. Given several starts, a list."""
    return np.searchsorted(offsets[:, 1], start, side="right").tolist()


def token_up_to(offsets: Array, end: Any) -> Any:
    """The token in which a span with that end ends, or the one before."""
    return (np.searchsorted(offsets[:, 0], end, side="left") - 1).tolist()
