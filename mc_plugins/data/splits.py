"""Holding out part of the training data."""

import hashlib
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from mc_plugins.errors import DataError
from mc_plugins.types import Example

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Holdout:
    """Holds out whole passages, whole articles (by title), or the tail of the file.

    The choice follows the text and not the random seed, so that all runs on a file are scored alike.
    """

    fraction: Annotated[float, Field(gt=0, lt=1)] = 0.1
    by: Literal["passage", "article", "tail"] = "passage"

    def split(self, examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
        """The examples to train on, and those held out."""
        wanted = max(1, round(len(examples) * self.fraction))
        if self.by == "tail":
            kept, held = list(examples[:-wanted]), list(examples[-wanted:])
        else:
            sizes = Counter(map(self._group, examples))
            chosen, count = set(), 0
            for group in sorted(sizes, key=lambda text: hashlib.sha256(text.encode()).digest())[:-1]:
                if count >= wanted:
                    break
                chosen.add(group)
                count += sizes[group]
            kept = [example for example in examples if self._group(example) not in chosen]
            held = [example for example in examples if self._group(example) in chosen]
        if not kept or not held:
            unit = "question" if self.by == "tail" else self.by
            raise DataError(f"the data has a single {unit}, so none can be held out; add more, or give validation data")
        logger.info("holding out %s of %s questions, by %s", f"{len(held):,}", f"{len(examples):,}", self.by)
        return kept, held

    def _group(self, example: Example) -> str:
        return example.title if self.by == "article" and example.title else example.context
