"""Our LSTM kernels against torch's layer: on a card, and elsewhere in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch

from mc_plugins.nn import lstm_scan
from mc_plugins.nn.recurrent import Lstm


def largest_error(width, bidirectional, device, dtype):
    """Of the states and of every gradient, relative to the size of each."""
    torch.manual_seed(0)
    layer = Lstm(6, width, bidirectional)
    mask = torch.arange(21) < torch.tensor([[21], [1], [7], [20], [3], [12]])
    x, weights = torch.randn(6, 21, 6, requires_grad=True), torch.randn(6, 21, layer.output_dim)

    def results(states):
        states = states.float().cpu()[mask]
        return [states.detach(), *torch.autograd.grad((states * weights[mask]).sum(), [x, *layer.parameters()])]

    expected = results(layer(x, mask, None))
    got = results(lstm_scan.lstm_scan(x.to(device, dtype), mask.to(device), layer.to(device).directions))
    errors = [(ours.cpu() - right).norm() / right.norm() for ours, right in zip(got, expected, strict=True)]
    return torch.stack(errors).max().item()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.02), (torch.float16, 0.003)])
@pytest.mark.parametrize(("width", "bidirectional"), [(100, True), (128, True), (64, False), (5, True)])
def test_states_and_gradients_on_a_card(width, bidirectional, dtype, tolerance):
    assert largest_error(width, bidirectional, "cuda", dtype) < tolerance


def test_states_and_gradients_in_the_interpreter():
    pytest.importorskip("triton", "3.7", reason="needs a Triton whose interpreter works with today's numpy")
    printed = subprocess.check_output([sys.executable, __file__], env=os.environ | {"TRITON_INTERPRET": "1"})
    assert [float(error) < 1e-5 for error in printed.split()] == [True, True]


def test_where_the_kernels_do_not_run_it_is_said_once(monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("Failed to find C compiler")

    monkeypatch.setattr(lstm_scan, "_launch", fail)
    assert not any(lstm_scan._kernels_run(torch.device("cpu"), torch.float16, 3) for _ in range(2))
    assert caplog.text.count("Failed to find C compiler") == 1


if __name__ == "__main__":  # Triton reads TRITON_INTERPRET when it is imported.
    print(largest_error(20, True, "cpu", torch.float32), largest_error(5, False, "cpu", torch.float32))
