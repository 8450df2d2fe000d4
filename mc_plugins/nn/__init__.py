"""The parts of a network. They see tensors, never text.

Tensors are batch first and padded on the right, and masks are true on real tokens. What a part puts on
padding is finite but means nothing.
"""

from mc_plugins.nn import (
    attention,
    convolution,
    dropout,
    feedforward,
    gates,
    memory,
    multi_head,
    recurrent,
    transformer,
)
from mc_plugins.nn.embedders import Embedder
from mc_plugins.nn.encoder import Query, Seq2SeqEncoder
from mc_plugins.nn.heads import SpanHead, SpanLogits
from mc_plugins.nn.summaries import Summarizer

__all__ = [
    "Embedder",
    "Query",
    "Seq2SeqEncoder",
    "SpanHead",
    "SpanLogits",
    "Summarizer",
    "attention",
    "convolution",
    "dropout",
    "feedforward",
    "gates",
    "memory",
    "multi_head",
    "recurrent",
    "transformer",
]
