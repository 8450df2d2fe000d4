"""Optimizers that a config can name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import torch
from overrides import override
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import nn

from mc_plugins.backends.hardware import DTYPES, choose_precision
from mc_plugins.config import Rate, Regex, Registrable
from mc_plugins.config.allennlp import advice_on_key
from mc_plugins.config.arguments import arguments_of, validated
from mc_plugins.errors import ConfigError
from mc_plugins.nn import Embedder
from mc_plugins.training.optimizers.muon import MatrixMuon

ParameterGroup = tuple[Annotated[list[Regex], Field(min_length=1)], dict[str, Any]]


def trainable(model: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


class Optimizer(Registrable, ABC):
    """Makes the torch optimizers that between them update each trainable parameter once."""

    default_type = "adam"
    parameter_groups: Sequence[ParameterGroup] = ()

    @abstractmethod
    def create(self, model: nn.Module) -> list[torch.optim.Optimizer]: ...


@dataclass(frozen=True, kw_only=True)
class _WithGroups(Optimizer):
    parameter_groups: list[ParameterGroup] = field(default_factory=list)

    def __post_init__(self) -> None:
        """A group's settings are checked as the optimizer's own are."""
        arguments = {key: each for key, each in arguments_of(type(self)).items() if key != "parameter_groups"}
        for index, (_, settings) in enumerate(self.parameter_groups):
            for key, value in settings.items():
                if key not in arguments:
                    advice = advice_on_key(key, None) or f"a group can set {', '.join(arguments)}."
                    raise ConfigError(f"parameter_groups[{index}] sets '{key}': {advice}")
                validated(arguments[key].annotation, value, f"trainer.optimizer.parameter_groups[{index}].{key}")


@Optimizer.register("adam")
@dataclass(frozen=True)
class Adam(_WithGroups):
    """Adam. Weight decay is decoupled, as in AdamW."""

    lr: PositiveFloat
    betas: tuple[Rate, Rate] = (0.9, 0.999)
    eps: PositiveFloat = 1e-8
    weight_decay: NonNegativeFloat = 0.0

    @override
    def create(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        return [torch.optim.AdamW(trainable(model), self.lr, self.betas, self.eps, self.weight_decay, fused=True)]


@Optimizer.register("adamax", yields=True)
@dataclass(frozen=True)
class Adamax(_WithGroups):
    """Adam with the largest recent gradient in place of their root mean square, as DrQA used."""

    lr: PositiveFloat
    betas: tuple[Rate, Rate] = (0.9, 0.999)

    @override
    def create(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adamax(trainable(model), self.lr, self.betas, foreach=True)]


@Optimizer.register("sgd")
@dataclass(frozen=True)
class Sgd(_WithGroups):
    """Stochastic gradient descent."""

    lr: PositiveFloat
    momentum: Rate = 0.0

    @override
    def create(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        return [torch.optim.SGD(trainable(model), self.lr, self.momentum)]


@Optimizer.register("adadelta")
@dataclass(frozen=True)
class Adadelta(_WithGroups):
    """AdaDelta, which the first BiDAF used at a rate of 0.5."""

    lr: PositiveFloat
    rho: Rate = 0.95

    @override
    def create(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adadelta(trainable(model), self.lr, self.rho)]


@Optimizer.register("muon")
@dataclass(frozen=True)
class Muon(_WithGroups):
    """Muon for the weight matrices, scaled to take Adam's rates, and Adam for embedders and vectors."""

    lr: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    momentum: Rate = 0.95

    @override
    def create(self, model: nn.Module) -> list[torch.optim.Optimizer]:
        embedding = {p for module in model.modules() if isinstance(module, Embedder) for p in module.parameters()}
        matrices = {p: None for p in trainable(model) if p.ndim == 2 and min(p.shape) > 3 and p not in embedding}
        rest = [parameter for parameter in trainable(model) if parameter not in matrices]
        optimizers: list[torch.optim.Optimizer] = []
        if rest:
            optimizers.append(torch.optim.AdamW(rest, self.lr, weight_decay=0.0, fused=True))
        if matrices:
            dtype = DTYPES[choose_precision("auto", next(iter(matrices)).device)]
            optimizers.append(MatrixMuon(list(matrices), self.lr, self.weight_decay, self.momentum, dtype))
        return optimizers
