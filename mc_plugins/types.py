"""The values that pass between layers, on the way from an example to its answer."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Json = dict[str, Any]

Batch = dict[str, Array]
"""A network's inputs by name. Every batch has `passage_mask` [batch, tokens] and `question_mask`."""

_IMPOSSIBLE = -1e4

DeviceName = Any
"""A name such as `cuda:1`, a number, a `torch.device`, or None for the default."""


def device_name(device: DeviceName) -> str | None:
    """As in transformers' pipeline, a number is that CUDA card, and -1 the CPU."""
    if isinstance(device, int):
        return f"cuda:{device}" if device >= 0 else "cpu"
    return None if device is None else str(device)


class Answer(NamedTuple):
    """A gold answer. `start` is None when it is not known, or the text is nowhere in the passage."""

    text: str
    start: int | None = None


class Place(NamedTuple):
    """Which record of its file an example is: its number from 1, and where a person would look for it."""

    number: int
    where: str


class TeacherAnswer(NamedTuple):
    """Where a teacher model thinks that an answer starts and ends, as (character offset, probability) pairs.

    `no_answer` is the probability that it gives to there being none. `is_label` says that the question had no gold
    answer, and that the teacher's best one stands in for it.
    """

    starts: tuple[tuple[int, float], ...]
    ends: tuple[tuple[int, float], ...]
    no_answer: float
    is_label: bool


@dataclass(frozen=True, slots=True)
class Example:
    """A question on a passage. `answers` is None when unlabelled and empty when unanswerable."""

    id: Any
    question: str
    context: str
    answers: tuple[Answer, ...] | None = None
    title: str | None = None
    place: Place | None = field(default=None, compare=False, repr=False)
    teacher: TeacherAnswer | None = field(default=None, compare=False, repr=False)

    @property
    def is_labelled_by_teacher(self) -> bool:
        return self.teacher is not None and self.teacher.is_label


class Question(NamedTuple):
    """What a predictor is asked: one question on one or more passages.

    If there are `priors`, each is added to the logit of every span of its passage.
    """

    text: str
    passages: tuple[str, ...]
    priors: tuple[float, ...] = ()


class Encoded(NamedTuple):
    """A text as a featurizer sees it: one entry of `ids` and one (start, end) of `offsets` for each token."""

    ids: Array
    offsets: Array


@dataclass(frozen=True, slots=True)
class Window:
    """Tokens `first` to `last` (exclusive) of a passage, with the question that is asked of them.

    Neighbouring windows overlap, but each token is owned by one: answers start only on owned tokens,
    so no span is found twice. `owned` counts from the window's first token. `prior` is added to each span's logit.
    """

    question: Array
    passage: Encoded
    first: int
    last: int
    owned: tuple[int, int]
    prior: float = 0.0

    def __len__(self) -> int:
        return self.last - self.first

    @property
    def ids(self) -> Array:
        return self.passage.ids[self.first : self.last]

    @property
    def offsets(self) -> Array:
        return self.passage.offsets[self.first : self.last]


@dataclass(frozen=True, slots=True)
class Span:
    """A predicted answer: `passages[passage][start:end] == answer`. An abstention is empty, with no offsets.

    `found` is false if the model judges that the text does not say, and the answer is only its best guess.
    """

    answer: str
    start: int | None
    end: int | None
    score: float
    passage: int | None = 0
    found: bool = True

    @classmethod
    def abstention(cls, score: float) -> "Span":
        return cls("", None, None, score, None, False)


@dataclass(frozen=True, slots=True)
class Prediction:
    """The answers to one question, best first.

    `log_probability` is the best span's, before calibration, and `margin` is by how much its logits beat
    those of no answer. A record that could not be answered has an `error`, and an empty answer. `guesses` are the
    spans that there would be if the model never abstained.
    """

    spans: tuple[Span, ...]
    log_probability: float
    margin: float
    error: str | None = None
    guesses: tuple[Span, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def of_nothing(cls, error: str | None = None) -> "Prediction":
        return cls((Span.abstention(0.0),), _IMPOSSIBLE, _IMPOSSIBLE, error)

    @property
    def best(self) -> Span:
        return self.spans[0]


@dataclass(frozen=True)
class Inputs:
    """What a featurizer tells the parts of a model about its batches."""

    window_tokens: int


@dataclass(frozen=True)
class WordInputs(Inputs):
    """The batches of the `words` featurizer. Row 0 of `vectors` is zero, for words that have none."""

    num_words: int = 0
    num_characters: int = 0
    num_shapes: int = 0
    num_match_features: int = 0
    max_word_length: int = 0
    vectors: Array = field(default_factory=lambda: np.zeros((1, 0), np.float32))
    num_layout_features: int = 0


@dataclass(frozen=True)
class TransformerInputs(Inputs):
    """The batches of the `transformer` featurizer. `pretrained` is None when an archive holds the weights."""

    architecture: Json
    pretrained: str | None
