"""An LSTM on a GPU in half precision, through our own kernels.

cuDNN runs the two directions one after the other, and would take most of a training step.
"""

import functools
import logging
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mc_plugins.errors import first_line

logger = logging.getLogger(__name__)

_WIDEST = 128  # Wider recurrent weights do not fit on chip.
_ROWS, _FEWEST_UNITS, _UNITS_A_WARP = 4, 16, 16  # The fastest on an H100.


def can_scan(x: Tensor, width: int) -> bool:
    is_half = x.dtype in (torch.bfloat16, torch.float16)
    return x.is_cuda and is_half and width <= _WIDEST and _kernels_run(x.device, x.dtype, width)


def lstm_scan(x: Tensor, mask: Tensor, directions: Sequence[Any]) -> Tensor:
    """The joined states of one or two `nn.LSTM`s, of which the second reads backwards. They are zero at padding."""
    weight_ih = torch.cat([rnn.weight_ih_l0 for rnn in directions]).to(x.dtype)
    bias = torch.cat([rnn.bias_ih_l0 + rnn.bias_hh_l0 for rnn in directions]).to(x.dtype)
    weight_hh = torch.stack([rnn.weight_hh_l0 for rnn in directions]).to(x.dtype)
    projected = functional.linear(x, weight_ih, bias).unflatten(-1, (len(directions), -1))
    return _Scan.apply(projected.contiguous(), weight_hh, mask.sum(1)).flatten(2)


class _Scan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, lengths: Tensor) -> Tensor:
        states = projected.new_zeros(*projected.shape[:-1], weight.shape[-1])
        cells, gates = torch.empty_like(states), torch.empty_like(projected)
        _launch("forward", projected, states, weight, lengths, cells, gates)
        ctx.save_for_backward(states, weight, lengths, cells, gates)
        return states

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None]:
        states, weight, lengths, cells, gates = ctx.saved_tensors
        d_projected = torch.zeros_like(gates)
        _launch("backward", grads[0].contiguous(), d_projected, weight, lengths, cells, gates)
        directions, _, width = weight.shape
        padded = functional.pad(states, (0, 0, 0, 0, 1, 1))
        before = torch.cat([padded[:, :-2, 0], padded[:, 2:, -1]][:directions], dim=-1)
        # Every pair of directions in one product is faster than a product for each direction.
        pairs = d_projected.flatten(2).flatten(0, 1).T @ before.flatten(0, 1)
        d_weight = pairs.view(directions, -1, directions, width).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
        return d_projected, d_weight, None


def _launch(kernel: str, given: Tensor, filled: Tensor, weight: Tensor, *saved: Tensor) -> None:
    from mc_plugins.nn import lstm_kernels

    (batch, tokens, directions, _), width = given.shape, weight.shape[-1]
    units = max(_FEWEST_UNITS, 1 << (width - 1).bit_length())
    run = getattr(lstm_kernels, kernel)[(batch + _ROWS - 1) // _ROWS, directions]
    options = {"num_warps": units // _UNITS_A_WARP, "enable_fp_fusion": True}
    with torch.cuda.device_of(given):
        run(given, filled, weight, *saved, batch, tokens, width, units, _ROWS, **options)


@functools.cache
def _kernels_run(device: torch.device, dtype: torch.dtype, width: int) -> bool:
    """They need Triton, a C compiler, and a card with enough memory on chip. Triton has no one error for these."""
    zeros = functools.partial(torch.zeros, device=device, dtype=dtype)
    projected, states = zeros(1, 1, 1, 4 * width), zeros(1, 1, 1, width)
    shared = zeros(1, 4 * width, width), zeros(1, dtype=torch.long), states.clone(), projected.clone()
    try:
        _launch("forward", projected, states, *shared)
        _launch("backward", states, projected, *shared)
    except Exception as error:
        logger.warning("LSTMs run in cuDNN, which is slower, since Triton's kernels do not: %s", first_line(error))
        return False
    return True
