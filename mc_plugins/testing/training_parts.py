"""Checks of a loss, a callback, a metric and an augmentation."""

import dataclasses
import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any, SupportsFloat

import torch
from torch import Tensor

from mc_plugins import api
from mc_plugins.config import build
from mc_plugins.data import Augmentation
from mc_plugins.data.augmentations import with_edits, with_question
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.nn import SpanLogits
from mc_plugins.runs.checkpoints import Checkpoint, newest_checkpoint
from mc_plugins.testing.tiny import TINY_DATA, prepared_for, tiny_config
from mc_plugins.training.callbacks import Callback
from mc_plugins.training.losses import Loss, Positions
from mc_plugins.training.metrics import Metric
from mc_plugins.training.samples import Sample
from mc_plugins.training.stateful import Stateful
from mc_plugins.types import Example, Json, Prediction, Span

_ROWS, _PADDING, _DRAWS = 4, 5, 10


def check_loss(spec: Any) -> None:
    """It gives each row a finite value with a gradient, which padding does not change, and favours the gold span."""
    loss = build(Loss, spec, "loss")  # type: ignore[type-abstract]
    samples = prepared_for(tiny_config("quickstart")).training.samples[:_ROWS]
    longest = max(len(sample.window) for sample in samples)
    torch.manual_seed(0)
    logits = torch.randn(2, _ROWS, longest + _PADDING, requires_grad=True)
    right = torch.zeros_like(logits)
    for row, sample in enumerate(samples):
        right[0, row, sample.start] = right[1, row, sample.end] = 3
    for no_answer in (False, True):
        losses = _losses(loss, samples, logits, no_answer)
        assert losses.shape == (_ROWS,), f"it must give one value for each row, not the shape {list(losses.shape)}"
        assert losses.isfinite().all(), "it is not finite"
        (gradient,) = torch.autograd.grad(losses.sum(), logits)
        assert gradient.isfinite().all(), "its gradient is not finite"
        is_same = torch.allclose(_losses(loss, samples, logits[:, :, :longest], no_answer), losses, atol=1e-4)
        assert is_same, "padding changes it; leave out the positions that are not allowed"
        assert _losses(loss, samples, logits + right, no_answer).sum() < losses.sum(), (
            "it does not favour the gold span"
        )


def _losses(loss: Loss, samples: Sequence[Sample], logits: Tensor, no_answer: bool) -> Tensor:
    mask = torch.arange(logits.shape[2]) < torch.tensor([[len(sample.window)] for sample in samples])
    targets = {name: torch.from_numpy(array) for name, array in loss.targets(samples).items()}
    returned = loss(Positions.of(SpanLogits(*logits), mask, no_answer), targets)
    if isinstance(returned, Tensor):
        return returned
    assert "loss" in returned, "the dict that it returns must have the key 'loss'"
    return returned["loss"]


def check_callback(spec: Any, folder: Path) -> Json:
    """A run with it resumes after every step, and gets the weights of a run without it. Returns its last state."""
    config = tiny_config("quickstart", {"trainer.num_epochs": 2, "data_loader.batch_size": 12})
    with_it = {"trainer.callbacks": [spec]}
    name = spec if isinstance(spec, str) else spec["type"]
    folder.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="check_", dir=folder))
    while True:
        metrics = api.train(config, folder / "with", overrides=with_it, device="cpu", max_minutes=0)
        checkpoint = Checkpoint.from_bytes(newest_checkpoint(folder / "with"))
        state = checkpoint.states[f"callback {name}"]
        _check_state(build(Callback, spec, "callback"), state)
        if metrics["finished"]:
            break
    if metrics["training_epochs"] == 2:  # Otherwise it has stopped the run.
        api.train(config, folder / "without", device="cpu")
        plain = Checkpoint.from_bytes(newest_checkpoint(folder / "without")).tensors
        assert all((plain[name] == each).all() for name, each in checkpoint.tensors.items()), "it changes the weights"
    return state


def check_metric(spec: Any) -> tuple[float, float]:
    """It gives a finite number, for abstentions too, and its state survives. Returns it for right and wrong answers."""
    metric, examples = build(Metric, spec, "metric"), read_dataset(TINY_DATA).examples  # type: ignore[type-abstract]
    golds = [(example.answers or ())[0] for example in examples]
    right = [Span(text, start, (start or 0) + len(text), 0.9) for text, start in golds]
    wrong = [Span(example.context[-1], len(example.context) - 1, len(example.context), 0.9) for example in examples]
    abstentions = [Span.abstention(0.9)] * len(examples)
    unanswerable = [dataclasses.replace(examples[0], answers=()), *examples[1:]]
    cases = [(examples, right), (examples, wrong), (examples, abstentions), (unanswerable, right)]
    values = [metric(asked, [Prediction((span,), math.log(0.9), 1.0) for span in spans]) for asked, spans in cases]
    assert all(isinstance(value, SupportsFloat) for value in values), f"it must return one number, not {values[0]!r}"
    assert all(map(math.isfinite, values)), f"it is not finite: {values}"
    _check_state(build(Metric, spec, "metric"), json.loads(json.dumps(metric.state_dict())))  # type: ignore[type-abstract]
    return values[0], values[1]


def _check_state(fresh: Stateful, state: Json) -> None:
    fresh.load_state_dict(state)
    assert json.loads(json.dumps(fresh.state_dict())) == state, "load_state_dict does not restore what state_dict saved"


def check_augmentation(spec: Any) -> list[Example]:
    """It changes something, draws only from its generator, and keeps the answers in place. Returns what it changed."""
    augmentation, changed = build(Augmentation, spec, "augmentation"), []

    def augmented(example: Example, seed: int) -> Example:
        rng = Random(seed)
        example = with_question(example, augmentation.question(example.question, rng))
        return with_edits(example, augmentation.passage_edits(example, rng))

    for seed, example in enumerate(read_dataset(TINY_DATA).examples * _DRAWS):
        result = augmented(example, seed)
        assert augmented(example, seed) == result, "the same seed gives another result; draw only from `rng`"
        for text, start in result.answers or ():
            assert start is not None, f"its edits together lose the answer {text!r}"
        if result != example:
            changed.append(result)
    assert changed, "it changes nothing in the bundled data"
    return changed
