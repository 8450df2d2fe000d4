"""Muon (Jordan et al. 2024): momentum whose singular values are all brought near one before each step.

torch's own always computes in bf16, which is some ten times slower than fp32 on a processor that only emulates it.
"""

from collections import defaultdict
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
            # Matrices of one shape are stepped together: on a card, launching their kernels is most of the cost.
            by_shape = defaultdict(list)
            for matrix in group["params"]:
                by_shape[matrix.shape].append(matrix)
            for matrices in by_shape.values():
                self._step_alike(matrices, group)

    def _step_alike(self, matrices: list[Any], group: dict[str, Any]) -> None:
        rate, momentum = group["lr"], group["momentum"]
        for matrix in matrices:
            if not self.state[matrix]:
                self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)
        gradients = [matrix.grad for matrix in matrices]
        averages = [self.state[matrix]["momentum_buffer"] for matrix in matrices]
        torch._foreach_lerp_(averages, gradients, 1 - momentum)
        ahead = torch.stack(gradients).lerp_(torch.stack(averages), momentum)
        directions = _orthogonalized(ahead.to(group["dtype"])).to(ahead.dtype).contiguous()
        scale = _ADAM_STEP_SIZE * max(matrices[0].shape) ** 0.5
        torch._foreach_mul_(matrices, 1 - rate * group["weight_decay"])
        torch._foreach_add_(matrices, directions.unbind(), alpha=-rate * scale)


def _orthogonalized(x: Tensor) -> Tensor:
    """Applies the polynomial to each singular value of [matrices, rows, columns], and leaves the singular vectors."""
    if x.shape[1] > x.shape[2]:  # The smaller of the two squares is the cheaper.
        return _orthogonalized(x.mT).mT
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ROUNDS):
        square = x @ x.mT
        x = x.baddbmm(square.baddbmm(square, square, beta=_B, alpha=_C), x, beta=_A)
    return x
