"""A padded batch, and the means to compare a part with a loop over its rows."""

import torch
from torch import nn

from mc_plugins.config import build
from mc_plugins.nn import Query

LENGTHS, QUESTION_LENGTHS = [7, 1, 4], [2, 5, 1]
MASK = torch.arange(8) < torch.tensor(LENGTHS)[:, None]
QUESTION_MASK = torch.arange(6) < torch.tensor(QUESTION_LENGTHS)[:, None]


def made(kind, spec, **widths):
    part = build(kind, spec, **widths).eval()
    for parameter in part.parameters():  # Zero biases would hide a missing one.
        nn.init.normal_(parameter, std=0.4)
    return part


def query(dim):
    return Query(torch.randn(3, 6, dim), QUESTION_MASK, torch.randn(3, dim))


def assert_rows(batched, row_by_loop):
    for row, length in enumerate(LENGTHS):
        torch.testing.assert_close(batched[row, :length], row_by_loop(row, length), atol=1e-5, rtol=1e-4)


def linear(layer, x):
    return layer.weight @ x + (0 if layer.bias is None else layer.bias)


def weighted_sum(scores, values):
    weights = [score.exp() for score in scores]
    return sum(weight * value for weight, value in zip(weights, values, strict=True)) / sum(weights)
