"""Readers of the formats that question-answering data comes in."""

from mc_plugins.data.readers.auto import AutoReader
from mc_plugins.data.readers.base import DatasetReader

__all__ = ["AutoReader", "DatasetReader"]
