"""Giving some parameters other settings than the optimizer's own."""

import logging
from collections.abc import Sequence

import torch
from torch import nn

from mc_plugins.config.mistakes import mistake_at
from mc_plugins.training.optimizers.optimizer import ParameterGroup
from mc_plugins.training.weight_names import described, matching_parameters

logger = logging.getLogger(__name__)


def apply_parameter_groups(
    optimizers: Sequence[torch.optim.Optimizer], groups: Sequence[ParameterGroup], model: nn.Module
) -> None:
    """A parameter belongs to the first group that matches it. The rest stay first, under the optimizer's settings."""
    names = {parameter: name for name, parameter in model.named_parameters()}
    free = [(optimizer, own) for optimizer in optimizers for own in optimizer.param_groups]
    for index, (patterns, settings) in enumerate(groups):
        key = f"trainer.optimizer.parameter_groups[{index}]"
        matched, taken = matching_parameters(patterns, model, key), []
        for optimizer, own in free:
            if members := [parameter for parameter in own["params"] if parameter in matched]:
                own["params"] = [parameter for parameter in own["params"] if parameter not in matched]
                optimizer.add_param_group(own | settings | {"params": members})
                taken += members
        if not taken:
            raise mistake_at(key, "all that it matches is frozen, or in an earlier group")
        logger.info("%s for %s", settings, described((names[each] for each in taken), names.values()))
