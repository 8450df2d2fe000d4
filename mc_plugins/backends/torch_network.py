"""A torch model behind the predictor's numpy interface."""

import os
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from mc_plugins.archive import SavedNetwork
from mc_plugins.archive.tables import unscaled
from mc_plugins.backends.hardware import autocast, choose_device, choose_precision, full_fp32
from mc_plugins.backends.network import Network
from mc_plugins.backends.runtime import Runtime
from mc_plugins.backends.torch_weights import as_tensors, load_state
from mc_plugins.config import build
from mc_plugins.errors import ArchiveError
from mc_plugins.models import Model
from mc_plugins.nn.maps import collecting_maps
from mc_plugins.types import Array, Batch, Inputs


class TorchNetwork:
    """The model must be on the device. Moving it, even to where it is, gives cuDNN's weights new memory."""

    max_rows: int | None = None
    copies = 1

    def __init__(self, model: Model, device: torch.device, precision: str = "fp32") -> None:
        self.model = model.eval()
        self.device = device
        self.precision = precision
        self.runs_on = f"torch {precision}"
        self._process = os.getpid()

    @property
    def on_cpu(self) -> bool:
        return self.device.type == "cpu"

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        start, end = self.logits(to_tensors(batch, self.device)).cpu().numpy()
        return start, end

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        """[2, batch, tokens], on the device and without waiting for it."""
        if os.getpid() != self._process:  # In a forked child, OpenMP would wait for ever for its parent's threads.
            torch.set_num_threads(1)
        with torch.inference_mode(), autocast(self.device, self.precision), full_fp32(self.device):
            return torch.stack([side.float() for side in self.model(batch)])

    def with_maps(self, batch: Batch) -> tuple[Array, Array, dict[str, Array]]:
        maps: dict[str, Tensor] = {}
        with collecting_maps(maps):
            start, end = self(batch)
        return start, end, {name: values.cpu().numpy() for name, values in maps.items()}


def load_network(spec: Any, inputs: Inputs, saved: SavedNetwork | None, runtime: Runtime) -> TorchNetwork:
    """Builds a trained model. Unless it was `saved`, it must come pretrained."""
    if runtime.torch_threads:
        torch.set_num_threads(runtime.torch_threads)
    chosen = choose_device(runtime.device)
    with torch.random.fork_rng([]):  # Initial weights are drawn, and the caller's random numbers must not shift.
        model = build(Model, spec, "model", inputs=inputs)
    if saved:
        load_state(model, as_tensors(unscaled(saved.tensors)))
    elif model.untrained_weights:
        raise ArchiveError(
            f"this transformer is not trained for extractive QA (it lacks {model.untrained_weights[0]}); "
            "train it with the 'transformer' config"
        )
    return TorchNetwork(model.to(chosen), chosen, choose_precision(runtime.precision or "fp32", chosen))


def torch_model(network: Network) -> Model:
    """The model of a network that was loaded on torch."""
    assert isinstance(network, TorchNetwork)
    return network.model


def to_tensors(batch: Batch, device: torch.device) -> dict[str, Tensor]:
    is_queued = device.type == "cuda"
    return {name: staged(array, device).to(device, non_blocking=is_queued) for name, array in batch.items()}


def staged(array: Array, device: torch.device) -> Tensor:
    """A host tensor to copy to the device. From pinned memory the copy does not wait for a card."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory() if device.type == "cuda" else tensor
