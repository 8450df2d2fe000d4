"""Learning-rate schedules. Each follows from the step and the run's history, so recovery has nothing to restore."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from overrides import override
from pydantic import Field, NonNegativeInt, PositiveInt

from mc_plugins.config import Rate, Registrable


class Schedule(Registrable, ABC):
    """Scales the optimizer's rate at each step."""

    needs_validation = False

    def follow(self, improvements: Sequence[bool]) -> None:
        """Is told, before each epoch, which of the earlier ones were the best so far."""

    @abstractmethod
    def factor(self, step: int, total_steps: int) -> float:
        """The multiplier for a step, counted from 0."""


@Schedule.register("constant")
class Constant(Schedule):
    """The optimizer's rate throughout."""

    @override
    def factor(self, step: int, total_steps: int) -> float:
        return 1.0


@Schedule.register("linear")
@dataclass(frozen=True)
class LinearDecay(Schedule):
    """Rises for the share `warmup` of all steps, then falls in a line to zero."""

    warmup: Rate = 0.05

    @override
    def factor(self, step: int, total_steps: int) -> float:
        rising = int(self.warmup * total_steps)
        return (step + 1) / (rising + 1) if step < rising else (total_steps - step) / (total_steps - rising)


@Schedule.register("cosine")
class CosineDecay(LinearDecay):
    """Half a cosine wave up for the share `warmup` of all steps, and another down to zero."""

    @override
    def factor(self, step: int, total_steps: int) -> float:
        return (1 - math.cos(math.pi * super().factor(step, total_steps))) / 2


@Schedule.register("warmup_then_constant", yields=True)
@dataclass(frozen=True)
class WarmupThenConstant(Schedule):
    """Rises in a line for that many `steps`, and then stays."""

    steps: PositiveInt

    @override
    def factor(self, step: int, total_steps: int) -> float:
        return min(1.0, (step + 1) / self.steps)


@Schedule.register("reduce_on_plateau", yields=True)
class ReduceOnPlateau(Schedule):
    """Multiplies the rate by `factor` whenever validation has not improved in more than `patience` epochs."""

    needs_validation = True

    def __init__(self, factor: Annotated[float, Field(gt=0, lt=1)] = 0.5, patience: NonNegativeInt = 1) -> None:
        self._reduction = factor
        self._patience = patience
        self._factor = 1.0

    @override
    def follow(self, improvements: Sequence[bool]) -> None:
        self._factor, waited = 1.0, 0
        for has_improved in improvements:
            waited = 0 if has_improved else waited + 1
            if waited > self._patience:
                self._factor, waited = self._factor * self._reduction, 0

    @override
    def factor(self, step: int, total_steps: int) -> float:
        return self._factor
