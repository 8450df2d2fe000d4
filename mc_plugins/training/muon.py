"""Muon (Jordan et al. 2024): momentum whose singular values are all brought near one before each step.

torch's own always computes in bf16, which is some ten times slower than fp32 on a processor that only emulates it.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

# Five rounds of x -> a x + b x³ + c x⁵ take most of (0, 1] to about one.
_A, _B, _C, _ROUNDS = 3.4445, -4.775, 2.0315, 5
_ADAM_STEP_SIZE = 0.2  # The usual root mean square of Adam's update, in learning rates.


class MatrixMuon(torch.optim.Optimizer):
    """With Nesterov momentum and decoupled weight decay. `dtype` is that of the matrix products alone."""

    def __init__(
        self, matrices: Sequence[nn.Parameter], lr: float, weight_decay: float, momentum: float, dtype: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum, "dtype": dtype})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            rate, momentum = group["lr"], group["momentum"]
            for matrix in group["params"]:
                state = self.state[matrix]
                if not state:
                    state["momentum_buffer"] = torch.zeros_like(matrix)
                average = state["momentum_buffer"].lerp_(matrix.grad, 1 - momentum)
                direction = _orthogonalized(matrix.grad.lerp(average, momentum).to(group["dtype"]))
                scale = _ADAM_STEP_SIZE * max(matrix.shape) ** 0.5
                matrix.mul_(1 - rate * group["weight_decay"]).add_(direction, alpha=-rate * scale)


def _orthogonalized(x: Tensor) -> Tensor:
    """Applies the polynomial to each singular value, and leaves the singular vectors."""
    if x.shape[0] > x.shape[1]:  # The smaller of the two squares is the cheaper.
        return _orthogonalized(x.T).T
    x = x / x.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        square = x @ x.T
        x = x.addmm(square.addmm(square, square, beta=_B, alpha=_C), x, beta=_A)
    return x
