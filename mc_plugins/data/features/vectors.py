"""Word vectors in GloVe's text format, which word2vec and fastText also write."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from mc_plugins.errors import DataError
from mc_plugins.sources.text_files import open_text
from mc_plugins.types import Array


@dataclass(frozen=True)
class VectorFile:
    """`max_words` keeps that many from the top of the file, and beyond them the training data's words."""

    path: str
    dim: PositiveInt
    max_words: PositiveInt | None = None

    def read(self, wanted: Container[str] = ()) -> tuple[list[str], Array]:
        """The words, and a table whose row i + 1 is word i. Row 0 is zero."""
        rows: dict[str, Array] = {}
        with open_text(self.path, newline=None) as file:
            for number, line in enumerate(file, start=1):
                fields = line.rstrip(" \t\n").replace("\t", " ").split(" ")
                if fields == [""] or (number == 1 and self._is_header(fields)):
                    continue
                if not rows or len(fields) <= self.dim:
                    self._check_width(fields, number)
                word = " ".join(fields[: -self.dim])
                if word not in rows and (self.max_words is None or len(rows) < self.max_words or word in wanted):
                    rows[word] = self._parse(fields[-self.dim :], number)
        if not rows:
            raise DataError(f"{self.path} holds no vectors")
        return list(rows), np.stack([np.zeros(self.dim, np.float32), *rows.values()])

    def _is_header(self, fields: list[str]) -> bool:
        return len(fields) == 2 and all(map(str.isdecimal, fields)) and (self.dim > 1 or fields[1] == "1")

    def _check_width(self, fields: list[str], number: int) -> None:
        width = 0
        while width < len(fields) - 1 and _is_number(fields[-1 - width]):
            width += 1
        if width != self.dim:
            raise DataError(
                f"{self.path}, line {number}: the vector has {width} numbers, but featurizer.vectors.dim is {self.dim}"
            )

    def _parse(self, fields: list[str], number: int) -> Array:
        try:
            vector = np.array(fields, np.float32)
        except ValueError as error:
            raise DataError(f"{self.path}, line {number}: {error}") from error
        if not np.isfinite(vector).all():
            raise DataError(f"{self.path}, line {number}: the vector is not finite")
        return vector


def _is_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True
