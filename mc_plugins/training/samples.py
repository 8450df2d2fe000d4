"""One row of a training batch."""

from typing import NamedTuple

from mc_plugins.types import Example, Window

NO_ANSWER = -1


class Sample(NamedTuple):
    """A window with the first and last token of its answer, or `NO_ANSWER` for both.

    `id` tells it from the run's other samples, and is the same in every epoch, worker and recovery. `question`
    is the same for all windows of one question. The window is of `example.context`.
    """

    id: int
    question: int
    example: Example
    window: Window
    start: int
    end: int
