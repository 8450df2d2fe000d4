"""Learning-rate schedules. Each is a function of the step alone, so recovery has nothing to restore."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from overrides import override

from mc_plugins.config import Rate, Registrable


class Schedule(Registrable, ABC):
    """Scales the optimizer's rate at each step."""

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
