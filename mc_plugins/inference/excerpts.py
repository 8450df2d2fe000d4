"""Some sentences of a passage as one short text, and the way back from its tokens to the passage."""

from collections.abc import Iterator, Set

import numpy as np

from mc_plugins.inference.passages import Passage
from mc_plugins.types import Array

_SEAM = " "


class Excerpt:
    """Neighbouring sentences form one run, with what stood between them. `runs` has their offsets in the passage."""

    def __init__(self, passage: Passage, sentences: Set[int]) -> None:
        runs: list[list[int]] = []
        for index in sorted(sentences):
            start, end = passage.sentences[index].tolist()
            if index - 1 in sentences:
                runs[-1][1] = end
            else:
                runs.append([start, end])
        self.runs = runs
        self.text = _SEAM.join(passage.normal.text[start:end] for start, end in runs)

    def tokens_by_run(self, offsets: Array) -> Iterator[tuple[slice, Array]]:
        """For each run, which of these tokens of the excerpt begin in it, and their offsets in the passage."""
        place = 0
        for start, end in self.runs:
            low, high = offsets[:, 0].searchsorted([place, place + end - start]).tolist()
            if low < high:
                yield slice(low, high), np.minimum(offsets[low:high] + (start - place), end)
            place += end - start + len(_SEAM)
