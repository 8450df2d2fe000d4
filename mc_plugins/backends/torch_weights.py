"""A torch model's weights by name: out to the arrays that are saved, and back in."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from mc_plugins.archive.tables import TableStorage, compacted, unscaled
from mc_plugins.errors import ArchiveError
from mc_plugins.nn import Embedder
from mc_plugins.types import Array


def distinct_state(model: nn.Module) -> dict[str, Tensor]:
    """The model's own tensors, a tied one under its first name only."""
    return {name: tensor.detach() for name, tensor in _named_once(model).items()}


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    """Copies on the host. numpy has no bf16, which fp32 holds exactly."""
    return {
        name: tensor.detach().to("cpu", torch.float32 if tensor.dtype == torch.bfloat16 else None, copy=True).numpy()
        for name, tensor in tensors.items()
    }


def as_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def saved_weights(model: nn.Module, storage: TableStorage) -> dict[str, Array]:
    weights = as_arrays(distinct_state(model))
    for name in frozen_tables(model):
        weights |= compacted(name, weights[name], storage)
    return weights


def round_frozen_tables(model: nn.Module, storage: TableStorage) -> None:
    """Gives the tables the values that they will have once they are saved."""
    for name, table in frozen_tables(model).items():
        stored = compacted(name, table.cpu().numpy(), storage)
        table.copy_(torch.from_numpy(unscaled(stored)[name]))


def frozen_tables(model: nn.Module) -> dict[str, Tensor]:
    """The lookup tables that training leaves alone: an embedder's own matrices, and those of `nn.Embedding`."""
    owners = [module for module in model.modules() if isinstance(module, Embedder | nn.Embedding)]
    owned = {tensor for owner in owners for tensor in (*owner.buffers(recurse=False), *owner.parameters(recurse=False))}
    return {
        name: tensor.detach()
        for name, tensor in _named_once(model).items()
        if tensor in owned and tensor.ndim == 2 and tensor.dtype == torch.float32 and not tensor.requires_grad
    }


def load_state(model: nn.Module, saved: Mapping[str, Tensor], grow: bool = False) -> None:
    """Copies weights in. With `grow`, tables may have gained rows, which start as the unknown entry."""
    state = distinct_state(model)
    if odd := sorted(saved.keys() - state.keys() if grow else saved.keys() ^ state.keys()):
        owner = "the saved weights have" if odd[0] in saved else "the model has"
        raise ArchiveError(f"the weights do not fit the model in the config: only {owner} {odd[0]}")
    for name, old in saved.items():
        tensor = state[name]
        if grow and old.shape[1:] == tensor.shape[1:] and old.ndim == 2 and len(old) < len(tensor):
            old = torch.cat([old, old[1].expand(len(tensor) - len(old), -1)])
        if old.shape != tensor.shape:
            raise ArchiveError(f"{name} is {list(old.shape)} in the weights, but {list(tensor.shape)} by the config")
        tensor.copy_(old)


def _named_once(model: nn.Module) -> dict[str, Tensor]:
    first_names: dict[Tensor, str] = {}
    for name, tensor in model.state_dict(keep_vars=True).items():
        first_names.setdefault(tensor, name)
    return {name: tensor for tensor, name in first_names.items()}
