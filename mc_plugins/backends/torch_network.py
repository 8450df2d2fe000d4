"""A torch model behind the predictor's numpy interface, and its weights as bytes."""

from collections.abc import Mapping
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from mc_plugins.config import build
from mc_plugins.errors import ArchiveError
from mc_plugins.backends.hardware import autocast, choose_device, choose_precision, full_fp32
from mc_plugins.models import Model
from mc_plugins.nn.maps import collecting_maps
from mc_plugins.nn.summaries import usual_layouts
from mc_plugins.types import Array, Batch, Inputs


class TorchNetwork:
    """The model must be on the device. Moving it, even to where it is, gives cuDNN's weights new memory."""

    def __init__(self, model: Model, device: torch.device, precision: str = "fp32") -> None:
        self.model = model.eval()
        self.device = device
        self.precision = precision

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        start, end = self.logits(to_tensors(batch, self.device)).cpu().numpy()
        return start, end

    def logits(self, batch: Mapping[str, Tensor]) -> Tensor:
        """[2, batch, tokens], on the device and without waiting for it."""
        with torch.inference_mode(), autocast(self.device, self.precision), full_fp32(self.device):
            return torch.stack([side.float() for side in self.model(batch)])

    def with_maps(self, batch: Batch) -> tuple[Array, Array, dict[str, Array]]:
        """The logits, and every map that the model's parts offer."""
        maps: dict[str, Tensor] = {}
        with collecting_maps(maps):
            start, end = self(batch)
        return start, end, {name: values.cpu().numpy() for name, values in maps.items()}


def load_network(
    spec: Any, inputs: Inputs, weights: bytes | None, device: str | None, precision: str, threads: int | None
) -> TorchNetwork:
    """Builds a trained model. Without `weights`, it must have come pretrained. torch's `threads` are the process's."""
    if threads:
        torch.set_num_threads(threads)
    chosen = choose_device(device)
    with torch.random.fork_rng([]):  # Initial weights are drawn, and the caller's random numbers must not shift.
        model = build(Model, spec, "model", inputs=inputs)
    if weights is not None:
        load_state(model, unpack_tensors(weights))
    elif untrained := getattr(model, "untrained_weights", None):
        raise ArchiveError(
            f"this transformer is not trained for extractive QA (it lacks {untrained[0]}); "
            "train it with the 'transformer' config"
        )
    return TorchNetwork(model.to(chosen), chosen, choose_precision(precision, chosen))


def torch_model(network: object, purpose: str) -> Model:
    if not isinstance(network, TorchNetwork):
        raise ArchiveError(f"{purpose} needs the trained model itself, not a folder that was exported from it")
    return network.model


def to_tensors(batch: Batch, device: torch.device) -> dict[str, Tensor]:
    is_queued = device.type == "cuda"
    return {name: staged(array, device).to(device, non_blocking=is_queued) for name, array in batch.items()}


def staged(array: Array, device: torch.device) -> Tensor:
    """A host tensor to copy to the device. From pinned memory the copy does not wait for a card."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory() if device.type == "cuda" else tensor


def distinct_state(model: nn.Module) -> dict[str, Tensor]:
    """The model's own tensors, a tied one under its first name only."""
    names: dict[int, tuple[str, Tensor]] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        names.setdefault(id(tensor), (name, tensor.detach()))
    return dict(names.values())


def pack_tensors(tensors: Mapping[str, Tensor]) -> bytes:
    # Copied, because cuDNN keeps a layer's weights in one buffer and safetensors refuses views.
    copies = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(copies)


def unpack_tensors(data: bytes) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(data)
    except SafetensorError as error:
        raise ArchiveError(f"the weights are not a whole safetensors file ({error})") from error


def load_state(model: nn.Module, saved: Mapping[str, Tensor], grow: bool = False) -> None:
    """Copies weights in. With `grow`, tables may have gained rows, which start as the unknown entry."""
    state = distinct_state(model)
    saved = {name: layout for name, layout in usual_layouts(model).items() if name in state} | dict(saved)
    if odd := sorted(saved.keys() - state.keys() if grow else saved.keys() ^ state.keys()):
        raise ArchiveError(f"the weights do not fit the model in the config: only one of them has {odd[0]}")
    for name, old in saved.items():
        tensor = state[name]
        if grow and old.shape[1:] == tensor.shape[1:] and old.ndim == 2 and len(old) < len(tensor):
            old = torch.cat([old, old[1].expand(len(tensor) - len(old), -1)])
        if old.shape != tensor.shape:
            raise ArchiveError(f"{name} is {list(old.shape)} in the weights, but {list(tensor.shape)} by the config")
        tensor.copy_(old)
