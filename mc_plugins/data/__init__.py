"""Readers, tokenizers and featurizers: everything between a file and a batch. Nothing here imports torch."""

from mc_plugins.data.augmentations import Augmentation
from mc_plugins.data.features import subwords, words
from mc_plugins.data.features.featurizer import Featurizer
from mc_plugins.data.readers import DatasetReader
from mc_plugins.data.text.editing import Edit
from mc_plugins.data.text.tokenizers import Tokenizer

__all__ = ["Augmentation", "DatasetReader", "Edit", "Featurizer", "Tokenizer", "subwords", "words"]
