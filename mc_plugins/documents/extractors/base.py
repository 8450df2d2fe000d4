"""What an extractor is, what it yields, and which one reads a file."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import PurePath
from typing import ClassVar, Literal, NamedTuple

from mc_plugins.config import Registrable
from mc_plugins.config.plugins import load_installed_plugins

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

    @classmethod
    def first_for(cls, suffix: str) -> type["Extractor"] | None:
        return next((part for part in cls._parts.values() if suffix in map(str.lower, part.suffixes)), None)


def suffix_of(name: str) -> str:
    """The suffix that tells a file's format, which for `notes.txt.gz` is `.txt`. `Apache-2.0` has none."""
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    return "" if suffix[1:].isdecimal() else suffix


def extractor_for(name: str) -> Extractor | None:
    """The first that was registered for the suffix. Plugins may import torch, so they load only if there is none."""
    suffix = suffix_of(name)
    extractor = Extractor.first_for(suffix)
    if extractor is None:
        load_installed_plugins()
        extractor = Extractor.first_for(suffix)
    return extractor() if extractor else None


def readable_suffixes() -> list[str]:
    """In lower case, each with its dot. Those of plugins are among them."""
    return sorted({suffix.lower() for each in Extractor.registered().values() for suffix in each.suffixes if suffix})
