"""Keeping padding out of softmaxes and recurrences."""

from typing import Any

import torch
from torch import Tensor

EXCLUDED = -3e4
"""A score that a softmax turns into exactly zero, and that is finite in fp16."""


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    return torch.softmax(scores.masked_fill(~mask, EXCLUDED), dim=-1)


def in_compute_dtype(x: Tensor) -> Tensor:
    """Casts as autocast would, so that element-wise steps also run in half precision."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x


class Reversal:
    """Moves between [batch, tokens, dim] and [tokens, batch, dim] with each row reversed within its length.

    A forward recurrence over the reversed rows is the backward recurrence, and never meets padding first.
    """

    def __init__(self, mask: Tensor) -> None:
        batch, tokens = mask.shape
        position = torch.arange(tokens, device=mask.device)
        mirrored = torch.where(mask, mask.sum(1, keepdim=True) - 1 - position, position)
        row = torch.arange(batch, device=mask.device).unsqueeze(1)
        self._to_time_major = (row * tokens + mirrored).t().flatten()
        self._to_batch_major = (mirrored * batch + row).flatten()

    def apply(self, x: Tensor) -> Tensor:
        return _permuted(x, self._to_time_major, self._to_batch_major)

    def undo(self, x: Tensor) -> Tensor:
        return _permuted(x, self._to_batch_major, self._to_time_major)


def _permuted(x: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
    rows = x.flatten(0, 1)
    moved: Tensor = _Permute.apply(rows, order, inverse) if x.requires_grad else rows.index_select(0, order)
    return moved.view(x.shape[1], x.shape[0], -1)


class _Permute(torch.autograd.Function):
    """The gradient of a permutation is its inverse: a copy, where autograd would scatter and add."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, order: Tensor, inverse: Tensor) -> Tensor:
        ctx.save_for_backward(inverse)
        return rows.index_select(0, order)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return grads[0].index_select(0, ctx.saved_tensors[0]), None, None
