"""Extractive question answering on plain torch, assembled from registered parts and Jsonnet."""

from mc_plugins.api import (
    ask,
    calibrate,
    distill,
    ensemble,
    evaluate,
    extract,
    finetune,
    index,
    load,
    open_documents,
    train,
)
from mc_plugins.documents.asking import Finding
from mc_plugins.errors import McError
from mc_plugins.inference.answerer import Answerer
from mc_plugins.types import Answer, Example, Prediction, Span
from mc_plugins.version import VERSION as __version__

__all__ = [
    "Answer",
    "Answerer",
    "Example",
    "Finding",
    "McError",
    "Prediction",
    "Span",
    "__version__",
    "ask",
    "calibrate",
    "distill",
    "ensemble",
    "evaluate",
    "extract",
    "finetune",
    "index",
    "load",
    "open_documents",
    "train",
]
