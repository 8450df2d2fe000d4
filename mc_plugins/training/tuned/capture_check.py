"""Finding out, before a graph is recorded, whether replaying it would train the model as the plain step does.

A graph repeats kernels on padded batches. It does not repeat Python, so whatever a part decides there is frozen.
"""

import pickle
import traceback
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mc_plugins.backends.torch_network import TorchNetwork, to_tensors
from mc_plugins.errors import first_line
from mc_plugins.models import Model
from mc_plugins.training.pieces import Collator
from mc_plugins.training.samples import Sample
from mc_plugins.training.seeding import host_generator_states
from mc_plugins.training.tuned.graphs import Pass, Recorder

_ROWS = 3
_TOLERANCE = 2e-3


def why_not_capturable(
    model: Model, work: Pass, collator: Collator, samples: Sequence[Sample], recorder: Recorder
) -> str | None:
    """The reason, or None if graphs will do. The model's tensors stay as they were."""
    # Short windows, which get the most padding.
    shortest = sorted(samples, key=lambda sample: len(sample.window))[:_ROWS]
    buffers = [buffer.clone() for buffer in model.buffers()]
    try:
        return _padding_fault(model, collator, shortest) or _replay_fault(model, work, collator, shortest, recorder)
    finally:
        for buffer, before in zip(model.buffers(), buffers, strict=False):
            buffer.detach().copy_(before)


def _padding_fault(model: Model, collator: Collator, samples: Sequence[Sample]) -> str | None:
    featurizer, network = collator.experiment.featurizer, TorchNetwork(model, collator.workers.device)
    batch = featurizer.collate([sample.window for sample in samples])
    mask = batch["passage_mask"]
    plain = np.stack(network(batch))
    try:
        padded = np.stack(network(featurizer.padded(batch)))[:, :, : mask.shape[1]]
    except torch.OutOfMemoryError:
        raise
    except (RuntimeError, ValueError, IndexError) as error:
        return f"{_culprit(model, error)} fails on a padded batch ({first_line(error)})"
    is_same = np.allclose(padded[:, mask], plain[:, mask], _TOLERANCE, _TOLERANCE)
    return None if is_same else "padding changes the model's scores"


def _replay_fault(
    model: Model, work: Pass, collator: Collator, samples: Sequence[Sample], recorder: Recorder
) -> str | None:
    device = collator.workers.device
    inputs = to_tensors(collator.piece(samples, len(samples)), device)
    model.train()
    work(inputs)  # A first pass may fill caches, and wait for the card to do so.
    draws, attributes = _host_generators(device), _attributes(model)
    weights = {name: parameter.detach() for name, parameter in model.named_parameters(prefix="model")}
    try:
        with recorder.forbidding_waits():
            work(inputs)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        return f"{_culprit(model, error)} waits for the card, as .item() or a shape that depends on values does"
    if _host_generators(device) != draws:
        return "a part draws random numbers on the host"
    for name, value in _attributes(model).items():
        before = attributes.get(name)
        if value is not before and (isinstance(value, Tensor) or value != before):
            return f"{name} is set anew in each pass"
    for name, parameter in model.named_parameters(prefix="model"):
        if parameter.data_ptr() != weights[name].data_ptr():
            return f"{name} moves in memory in each pass, as flatten_parameters() makes it"
    return None


def _host_generators(device: torch.device) -> bytes:
    of_python, of_numpy, of_torch = host_generator_states()
    return pickle.dumps([of_python, of_numpy, None if device.type == "cpu" else of_torch.numpy()])


def _attributes(model: Model) -> dict[str, object]:
    """The numbers and tensors that the parts hold, by their path."""
    return {
        f"{path}.{name}": value
        for path, part in model.named_modules(prefix="model")
        for name, value in (*vars(part).items(), *part.named_buffers(recurse=False))
        if isinstance(value, int | float | Tensor)
    }


def _culprit(model: Model, error: BaseException) -> str:
    """The innermost part that was running."""
    paths = {part: path for path, part in model.named_modules(prefix="model")}
    owners = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    parts = [owner for owner in owners if isinstance(owner, nn.Module) and owner in paths]
    return f"{type(parts[-1]).__name__} ({paths[parts[-1]]})" if parts else "the step"
