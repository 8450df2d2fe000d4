"""Triton kernels that run all directions of an LSTM over a whole sequence in one launch.

A program takes a few rows in one direction, keeps the recurrent weights on chip, and stops at its longest row. The
second direction reads each row from its last real token. Tensors are contiguous, as [batch, tokens, directions, ...],
and the gates are in torch's order. Nothing is read or written at padding.
"""

import triton
import triton.language as tl


@triton.jit
def _tanh(x: tl.tensor) -> tl.tensor:
    return 2 * tl.sigmoid(2 * x) - 1


@triton.jit
def _load_gates(first: tl.tensor, stride: tl.constexpr, mask: tl.tensor) -> tuple[tl.tensor, ...]:
    return (
        tl.load(first, mask, 0.0),
        tl.load(first + stride, mask, 0.0),
        tl.load(first + 2 * stride, mask, 0.0),
        tl.load(first + 3 * stride, mask, 0.0),
    )


@triton.jit
def _store_gates(first: tl.tensor, stride: tl.constexpr, gates: tl.tuple, mask: tl.tensor) -> None:
    for index in tl.static_range(4):
        tl.store(first + index * stride, gates[index], mask)


@triton.jit
def _place(rows: tl.tensor, tokens: tl.tensor, length: tl.tensor, step: tl.tensor) -> tl.tensor:
    """Where each row is at this step, as an index into [batch, tokens, directions]."""
    direction = tl.program_id(1)
    token = tl.where(direction == 0, step, length - 1 - step)
    return (rows.to(tl.int64) * tokens + token) * tl.num_programs(1) + direction


@triton.jit(do_not_specialize=["batch", "tokens"])
def forward(
    projected: tl.tensor,
    states: tl.tensor,
    weight: tl.tensor,
    lengths: tl.tensor,
    cells: tl.tensor,
    gates: tl.tensor,
    batch: tl.tensor,
    tokens: tl.tensor,
    WIDTH: tl.constexpr,
    UNITS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Fills `states`, and for the backward pass the `gates` and the `cells` before each step."""
    rows = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    units, inputs = tl.arange(0, UNITS)[None, :], tl.arange(0, UNITS)[:, None]
    length = tl.load(lengths + rows, rows < batch, 0).to(tl.int32)
    own = weight + (tl.program_id(1) * 4 * WIDTH + units) * WIDTH + inputs
    w_in, w_forget, w_new, w_out = _load_gates(own, WIDTH * WIDTH, (units < WIDTH) & (inputs < WIDTH))
    cell = tl.zeros((ROWS, UNITS), tl.float32)
    state = cell.to(w_in.dtype)
    for step in tl.range(0, tl.max(length), num_stages=4):
        first = _place(rows, tokens, length, step) * WIDTH
        real = (step < length) & (units < WIDTH)
        x_in, x_forget, x_new, x_out = _load_gates(projected + 4 * first + units, WIDTH, real)
        in_gate = tl.sigmoid(tl.dot(state, w_in) + x_in)
        forget = tl.sigmoid(tl.dot(state, w_forget) + x_forget)
        new = _tanh(tl.dot(state, w_new) + x_new)
        out_gate = tl.sigmoid(tl.dot(state, w_out) + x_out)
        tl.store(cells + first + units, cell, real)
        cell = forget * cell + in_gate * new
        state = (out_gate * _tanh(cell)).to(w_in.dtype)
        tl.store(states + first + units, state, real)
        _store_gates(gates + 4 * first + units, WIDTH, (in_gate, forget, new, out_gate), real)


@triton.jit(do_not_specialize=["batch", "tokens"])
def backward(
    d_states: tl.tensor,
    d_projected: tl.tensor,
    weight: tl.tensor,
    lengths: tl.tensor,
    cells: tl.tensor,
    gates: tl.tensor,
    batch: tl.tensor,
    tokens: tl.tensor,
    WIDTH: tl.constexpr,
    UNITS: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Fills `d_projected`."""
    rows = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None]
    units, outputs = tl.arange(0, UNITS)[None, :], tl.arange(0, UNITS)[:, None]
    length = tl.load(lengths + rows, rows < batch, 0).to(tl.int32)
    own = weight + (tl.program_id(1) * 4 * WIDTH + outputs) * WIDTH + units
    w_in, w_forget, w_new, w_out = _load_gates(own, WIDTH * WIDTH, (units < WIDTH) & (outputs < WIDTH))
    d_cell, d_state = tl.zeros((ROWS, UNITS), tl.float32), tl.zeros((ROWS, UNITS), tl.float32)
    steps = tl.max(length)
    for done in tl.range(0, steps, num_stages=4):
        step = steps - 1 - done
        first = _place(rows, tokens, length, step) * WIDTH
        real = (step < length) & (units < WIDTH)
        in_gate, forget, new, out_gate = _load_gates(gates + 4 * first + units, WIDTH, real)
        in_gate, forget = in_gate.to(tl.float32), forget.to(tl.float32)
        new, out_gate = new.to(tl.float32), out_gate.to(tl.float32)
        before = tl.load(cells + first + units, real, 0.0).to(tl.float32)
        d_state += tl.load(d_states + first + units, real, 0.0)
        squashed = _tanh(forget * before + in_gate * new)
        d_cell += d_state * out_gate * (1 - squashed * squashed)
        d_in = (d_cell * new * in_gate * (1 - in_gate)).to(w_in.dtype)
        d_forget = (d_cell * before * forget * (1 - forget)).to(w_in.dtype)
        d_new = (d_cell * in_gate * (1 - new * new)).to(w_in.dtype)
        d_out = (d_state * squashed * out_gate * (1 - out_gate)).to(w_in.dtype)
        d_cell *= forget
        d_state = tl.dot(d_forget, w_forget, tl.dot(d_in, w_in))
        d_state = tl.dot(d_out, w_out, tl.dot(d_new, w_new, d_state))
        _store_gates(d_projected + 4 * first + units, WIDTH, (d_in, d_forget, d_new, d_out), real)
