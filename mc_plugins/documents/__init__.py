"""Users' files as passages. A format's library is imported when a file needs it, and torch never is."""

from mc_plugins.documents.extractors import Block, BlockKind, Extractor, readable_suffixes
from mc_plugins.documents.passages import Passage
from mc_plugins.documents.reading import read_file, read_passages, text_passages
from mc_plugins.documents.walking import Skipped, find_files

__all__ = [
    "Block",
    "BlockKind",
    "Extractor",
    "Passage",
    "Skipped",
    "find_files",
    "read_file",
    "read_passages",
    "readable_suffixes",
    "text_passages",
]
