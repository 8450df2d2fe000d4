"""Readers, tokenizers and featurizers: everything between a file and a batch. Nothing here imports torch."""

from mc_plugins.data import subwords, words
from mc_plugins.data.featurizer import Featurizer
from mc_plugins.data.readers import DatasetReader
from mc_plugins.data.tokenizers import Tokenizer

__all__ = ["DatasetReader", "Featurizer", "Tokenizer", "subwords", "words"]
