"""One extractor for each format, from a file's bytes to its blocks."""

from mc_plugins.documents.extractors import html, markdown, pdf, plain, word
from mc_plugins.documents.extractors.base import Block, BlockKind, Extractor, extractor_for, readable_suffixes

__all__ = [
    "Block",
    "BlockKind",
    "Extractor",
    "extractor_for",
    "html",
    "markdown",
    "pdf",
    "plain",
    "readable_suffixes",
    "word",
]
