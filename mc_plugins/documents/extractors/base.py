"""What an extractor is, what it yields, and which one reads a file."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import PurePath
from typing import ClassVar, Literal, NamedTuple

from mc_plugins.config import Registrable

Unit = Literal["page", "line"]
Marks = tuple[tuple[int, int], ...]
"""Pairs of an offset in a text and the page or line from there on. The first offset is 0."""


class BlockKind(enum.Enum):
    HEADING = enum.auto()
    PARAGRAPH = enum.auto()
    ITEM = enum.auto()
    """Its text starts with `- ` or its number."""
    HEADER_ROW = enum.auto()
    """The first row of a table."""
    ROW = enum.auto()
    """Tabs part its cells."""
    PREFORMATTED = enum.auto()


class Block(NamedTuple):
    """`gap` is the space to put between it and the block before. Without it, the two kinds decide."""

    kind: BlockKind
    text: str
    marks: Marks
    gap: str | None = None


class Extractor(Registrable, ABC):
    """Turns the bytes of a file into blocks. It fetches nothing and runs nothing that the file names.

    `suffixes` are those of its files, each with its dot. `unit` is what the marks of its blocks count.
    """

    suffixes: ClassVar[tuple[str, ...]]
    unit: ClassVar[Unit] = "line"

    @abstractmethod
    def blocks(self, data: bytes, name: str, encoding: str | None) -> Iterable[Block]:
        """The blocks in reading order. A file that cannot be read is a `DataError` that gives its `name`."""


def suffix_of(name: str) -> str:
    """The suffix that tells a file's format, which for `notes.txt.gz` is `.txt`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def extractor_for(name: str) -> Extractor | None:
    extractor = _by_suffix().get(suffix_of(name))
    return extractor() if extractor else None


def readable_suffixes() -> list[str]:
    """In lower case, each with its dot."""
    return sorted(suffix for suffix in _by_suffix() if suffix)


def _by_suffix() -> dict[str, type[Extractor]]:
    """A plugin's extractor takes a suffix from one of ours."""
    ours_first = sorted(Extractor.registered().values(), key=lambda each: not each.__module__.startswith("mc_plugins."))
    return {suffix.lower(): extractor for extractor in ours_first for suffix in extractor.suffixes}
