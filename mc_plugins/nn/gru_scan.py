"""A GRU over a sequence, with an optional outer gate and a backward pass written by hand.

torch has no fused GRU on the CPU, and none anywhere with an outer gate. Only what depends on the state is
left in the loops here: input projections, local derivatives and weight gradients are each one large step.
"""

import warnings
from typing import Any

import torch
from torch import Tensor


def gru_scan(projected: Tensor, weight: Tensor, bias: Tensor, gate: Tensor | None = None) -> Tensor:
    """States h[t] = gate[t] GRU(x[t], h[t-1]) + (1 - gate[t]) h[t-1], from a zero state, for several GRUs at once.

    projected: [tokens, grus, batch, 3 * width], the inputs through `weight_ih` and `bias_ih`
    weight, bias: [grus, 3 * width, width] and [grus, 3 * width], torch's `weight_hh` and `bias_hh`
    gate: [tokens, grus, batch, 1]
    """
    gate = torch.ones_like(projected[..., :1]) if gate is None else gate
    if torch.jit.is_tracing():  # type: ignore[attr-defined]
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return torch.jit.script_if_tracing(plain_gru_scan)(projected, weight, bias, gate)
    with torch.autocast(projected.device.type, enabled=False):
        return _Scan.apply(projected, weight, bias, gate)


def plain_gru_scan(projected: Tensor, weight: Tensor, bias: Tensor, gate: Tensor) -> Tensor:
    """The same recurrence in ordinary operations. Scripted, it exports as a loop of any length."""
    state = torch.zeros_like(projected[0].chunk(3, -1)[0])
    weight, bias = weight.transpose(1, 2), bias.unsqueeze(1)
    states = []
    for t in range(projected.size(0)):
        x_reset, x_keep, x_new = projected[t].chunk(3, -1)
        h_reset, h_keep, h_new = (state @ weight + bias).chunk(3, -1)
        new = torch.tanh(x_new + torch.sigmoid(x_reset + h_reset) * h_new)
        state = state + gate[t] * (1 - torch.sigmoid(x_keep + h_keep)) * (new - state)
        states.append(state)
    return torch.stack(states)


class _Scan(torch.autograd.Function):
    """Products run in the input's precision. The state is never below fp32, or small gates would not move it."""

    @staticmethod
    def forward(ctx: Any, projected: Tensor, weight: Tensor, bias: Tensor, gate: Tensor) -> Tensor:
        low, full, width = projected.dtype, weight.dtype, weight.shape[2]
        recurrent, bias, gate = weight.to(low).transpose(1, 2).contiguous(), bias.to(low).unsqueeze(1), gate.to(full)
        reset_keep = projected[..., : 2 * width].to(full, memory_format=torch.contiguous_format, copy=True)
        new = projected[..., 2 * width :].to(full, memory_format=torch.contiguous_format, copy=True)
        from_state = torch.empty_like(projected, memory_format=torch.contiguous_format)
        states = new.new_zeros((len(new) + 1, *new.shape[1:]))
        reset, keep = reset_keep.chunk(2, -1)
        rows = (states, states[1:], from_state, *from_state.split(2 * width, -1), reset_keep, reset, keep, new, gate)
        for old, state, h, h_reset_keep, h_new, rk, r, k, n, g in zip(*(row.unbind() for row in rows), strict=False):
            torch.baddbmm(bias, old.to(low), recurrent, out=h)
            rk.add_(h_reset_keep).sigmoid_()
            n.addcmul_(r, h_new).tanh_()
            torch.lerp(old, n, torch.addcmul(g, g, k, value=-1), out=state)
        ctx.save_for_backward(weight, gate, states, from_state, reset_keep, new)
        return states[1:].to(low)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        weight, gate, states, from_state, reset_keep, new = ctx.saved_tensors
        low, full, width = from_state.dtype, weight.dtype, weight.shape[2]
        reset, keep = reset_keep.chunk(2, -1)
        opened = 1 - keep
        by_gate = (new - states[:-1]).mul_(opened)
        step = opened.mul_(gate)
        by_new = torch.addcmul(step, step, new * new, value=-1)
        # How each state moves with the three blocks of its recurrent product. The loop scales these in place.
        slopes = torch.empty_like(from_state, dtype=full).unflatten(-1, (3, width))
        by_reset, by_keep, by_h_new = slopes.unbind(-2)
        torch.mul(by_new, reset, out=by_h_new)
        torch.addcmul(by_h_new, by_h_new, reset, value=-1, out=by_reset).mul_(from_state[..., 2 * width :])
        torch.mul(by_gate, keep, out=by_keep).mul_(-gate)
        carried = step.neg_().add_(1)

        total = grads[0].to(full, memory_format=torch.contiguous_format, copy=True)
        d_product = slopes.flatten(-2)
        recurrent = weight.to(low)
        totals, spread, scaled, products, carry = (
            rows.unbind() for rows in (total, total.unsqueeze(-2), slopes, d_product, carried)
        )
        for t in reversed(range(len(totals))):
            scaled[t].mul_(spread[t])
            if t:
                totals[t - 1].addcmul_(totals[t], carry[t]).add_(torch.bmm(products[t].to(low), recurrent))

        d_bias = d_product.sum((0, 2))
        d_projected = d_product.to(low)
        by_gru = zip(d_projected.unbind(1), states[:-1].to(low).unbind(1), strict=True)
        d_weight = torch.stack([product.flatten(0, 1).t() @ old.flatten(0, 1) for product, old in by_gru]).to(full)
        d_projected[..., 2 * width :] = by_new.mul_(total)
        d_gate = by_gate.mul_(total).sum(-1, keepdim=True) if ctx.needs_input_grad[3] else None
        return d_projected, d_weight, d_bias, d_gate
