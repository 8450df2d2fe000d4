"""From texts to windows, and from windows to batches."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from mc_plugins.config import Registrable
from mc_plugins.errors import ConfigError
from mc_plugins.types import Answer, Array, Batch, Encoded, Example, Inputs, Window

logger = logging.getLogger(__name__)

LENGTH_STEP = 8
"""Lengths are padded to a multiple of this, since oneDNN builds a kernel for each new shape."""


class Featurizer(Registrable, ABC):
    """Owns the vocabulary, cuts passages into overlapping windows and turns those into a network's inputs.

    Every text that it is given is in its normal form already.
    """

    default_type = "words"
    special_tokens = 0
    """How many tokens a model's input has beside those of the question and the window."""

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
        asked, length = question.ids[: self.max_question_tokens], len(passage.ids)
        if not length or not len(asked):
            return []
        stride, half = self.window_tokens - self.overlap_tokens, self.overlap_tokens // 2
        windows = []
        for first in range(0, max(length - self.overlap_tokens, 1), stride):
            last = min(first + self.window_tokens, length)
            owned = (half if first else 0, last - first if last == length else stride + half)
            windows.append(Window(asked, passage, first, last, owned))
        return windows


def covering_tokens(offsets: Array, answer: Answer) -> tuple[int, int] | None:
    """The first and last token that an answer touches."""
    if answer.start is None:
        return None
    first = int(np.searchsorted(offsets[:, 1], answer.start, side="right"))
    last = int(np.searchsorted(offsets[:, 0], answer.start + len(answer.text), side="left")) - 1
    return (first, last) if first <= last else None


def padded_length(length: int, step: int = LENGTH_STEP) -> int:
    return -(-length // step) * step


def coarse_length(length: int, limit: int) -> int:
    """The next of 32, 64 ... 256, 320 ... 512, 640 ..., but not past the longest that the model takes."""
    step = max(32, power_of_two(length) // 8)
    return min(padded_length(length, step), max(length, limit))


def power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


def pad_axis(array: Array, axis: int, size: int, fill: int = 0) -> Array:
    padded = np.full((*array.shape[:axis], size, *array.shape[axis + 1 :]), fill, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def length_mask(lengths: Sequence[int], step: int = LENGTH_STEP) -> Array:
    """True on the real tokens of rows that are padded on the right."""
    return np.arange(padded_length(max(lengths), step)) < np.array(lengths)[:, None]


def scatter(values: Array, mask: Array, fill: int = 0) -> Array:
    """Lays the tokens of all rows, given end to end, out as a padded array."""
    padded = np.full(mask.shape + values.shape[1:], fill, values.dtype)
    padded[mask] = values
    return padded
