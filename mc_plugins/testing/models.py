"""Checks of a model, an encoder and a reader."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

import torch

from mc_plugins import api
from mc_plugins.backends.torch_network import TorchNetwork
from mc_plugins.config import build
from mc_plugins.data import DatasetReader
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.training_files import training_paths
from mc_plugins.inference.answerer import Answerer
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.saving import archive_of
from mc_plugins.nn import Query, Seq2SeqEncoder
from mc_plugins.testing.tiny import prepared_for
from mc_plugins.training.learner import Learner
from mc_plugins.training.pieces import Collator
from mc_plugins.training.processes.workers import Workers
from mc_plugins.types import Example, Json

_CPU = torch.device("cpu")
_ON_TORCH: Json = {"device": "cpu", "backend": "torch"}

# In a text that repeats itself, spans tie exactly, and a GPU's rounding would decide between them.
_WORDS = ("The", "mill", "is", "old", "and", "a", "river", "was", "built", "in", "town", ".")
ODD_TEXTS = (
    ("Who ran?", "Al ran."),
    ("?", "I am A."),
    ("What colour?", "Blue"),
    ("Where is the mill?", " \n\n  The 🏭 mill\tstands \r\n in   Łódź,  会議は大阪。"),
    ("What is long?", " ".join([*Random(0).choices(_WORDS, k=400), "x" * 40])),
)


def check_model(config: Json, folder: Path, without_gradient: Sequence[str] = ()) -> Answerer:
    """All of the checks below that take a config or a model. Returns the trained model."""
    check_gradients(config, without_gradient)
    answerer = check_trains_saves_and_loads(config, folder)
    check_batch_independence(answerer)
    return answerer


def check_trains_saves_and_loads(config: Json, folder: Path) -> Answerer:
    """The archive of a run scores what validation scored, and a model answers the same after a save and a load."""
    metrics = api.train(config, folder / "run", device="cpu")
    data = config.get("validation_data_path")
    scores = api.evaluate(folder / "run", data or training_paths(config)[0], holdout=not data, **_ON_TORCH)
    assert scores["f1"] == metrics["best_validation_f1"], "the archive scores differently from validation"

    prepared = prepared_for(config)
    featurizer = prepared.experiment.featurizer
    archive_of(prepared.experiment.spec, {}, featurizer, prepared.model).write(folder / "untrained.tar.gz")
    live = Answerer(Predictor(featurizer, TorchNetwork(prepared.model, _CPU), prepared.experiment.decoding))
    loaded = api.load(folder / "untrained.tar.gz", **_ON_TORCH)
    for question, context in ODD_TEXTS:
        same = live.answers(question, context) == loaded.answers(question, context)
        assert same, "the model answers differently once loaded; is some of its state not a parameter or buffer?"
    return api.load(folder / "run", **_ON_TORCH)


def check_gradients(config: Json, without_gradient: Sequence[str] = ()) -> None:
    """Every trainable parameter gets a gradient, but those whose names contain one of `without_gradient`."""
    prepared = prepared_for(config)
    pieces = Collator(prepared.experiment, Workers(_CPU)).pieces(prepared.training.samples[:8])
    Learner(prepared.experiment, prepared.model, Workers(_CPU), "fp32").step(pieces, 0, 1)
    for name, parameter in prepared.model.named_parameters():
        if parameter.grad is not None and not any(part in name for part in without_gradient):
            assert parameter.grad.isfinite().all(), f"the gradient of {name} is not finite"
            assert parameter.grad.any(), f"{name} gets no gradient"


def check_batch_independence(answerer: Answerer, tolerance: float = 1e-5) -> None:
    """Odd texts get the same spans and scores alone as beside one another, and the spans slice out of them."""
    together = answerer.stream(({"question": question, "context": context} for question, context in ODD_TEXTS), top_k=3)
    for (question, context), prediction in zip(ODD_TEXTS, together, strict=True):
        alone = answerer.answers(question, context, top_k=200)
        for rank, span in enumerate(prediction.spans):
            assert span.start is None or context[span.start : span.end] == span.answer, f"wrong offsets in {span}"
            # Spans whose scores tie within rounding may swap places.
            rivals = [each.answer for each in alone if abs(each.score - span.score) <= tolerance]
            is_same = abs(alone[rank].score - span.score) <= tolerance and span.answer in rivals
            assert is_same, f"{question!r} gets {span} in a batch but {alone[rank]} alone; does padding leak in?"


def check_encoder(spec: Any, input_dim: int = 6, query_dim: int = 6) -> Seq2SeqEncoder:
    """An encoder's output is as wide as it says, and padding on either side does not reach real tokens."""
    torch.manual_seed(0)
    encoder = build(Seq2SeqEncoder, spec, "encoder", input_dim=input_dim, query_dim=query_dim).eval()
    x, states, summary = torch.randn(2, 9, input_dim), torch.randn(2, 5, query_dim), torch.randn(2, query_dim)
    mask, question_mask = torch.arange(9) < torch.tensor([[4], [9]]), torch.arange(5) < torch.tensor([[2], [5]])
    padded = encoder(x, mask, Query(states, question_mask, summary))
    assert padded.shape == (2, 9, encoder.output_dim), (
        f"output_dim is {encoder.output_dim}, but the shape is {padded.shape}"
    )
    alone = encoder(x[:1, :4], mask[:1, :4], Query(states[:1, :2], question_mask[:1, :2], summary[:1]))
    assert torch.allclose(padded[:1, :4], alone, atol=1e-5), "padding changes the output on real tokens"
    return encoder


def check_reader(spec: Any, path: str | Path) -> list[Example]:
    """A reader finds questions in a labelled file, and every answer is in its passage. Returns them."""
    dataset = read_dataset(path, build(DatasetReader, spec, "dataset_reader"))  # type: ignore[type-abstract]
    assert not dataset.lost, f"the answers at {dataset.lost} are not in their passages"
    assert not dataset.moved, f"{dataset.moved} offsets miss their text"
    return dataset.examples
