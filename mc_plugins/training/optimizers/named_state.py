"""A torch optimizer's state by the names of its parameters, where torch has it by their positions."""

from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor


def parameter_names(optimizer: torch.optim.Optimizer, names: Mapping[Tensor, str]) -> list[str]:
    return [names[parameter] for group in optimizer.param_groups for parameter in group["params"]]


def named_state(optimizer: torch.optim.Optimizer, names: Mapping[Tensor, str]) -> dict[str, Tensor]:
    """Each entry as `PARAMETER/KEY`."""
    in_order = parameter_names(optimizer, names)
    return {
        f"{in_order[position]}/{key}": torch.as_tensor(value)
        for position, entries in optimizer.state_dict()["state"].items()
        for key, value in entries.items()
    }


def load_named_state(
    optimizer: torch.optim.Optimizer, names: Mapping[Tensor, str], saved: Mapping[str, Tensor]
) -> None:
    """Entries of parameters that another optimizer updates are left to it."""
    positions = {name: position for position, name in enumerate(parameter_names(optimizer, names))}
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    for name, value in saved.items():
        parameter, _, key = name.rpartition("/")
        if parameter in positions:
            state[positions[parameter]][key] = value.clone()
    groups = optimizer.param_groups
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    optimizer.param_groups = groups  # Loading copies the groups, and the schedule writes to these.
