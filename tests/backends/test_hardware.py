"""Choosing devices and precisions, on a machine with pretended cards."""

import subprocess
import sys

import pytest
import torch
from samples import quick_config
from torch._subclasses import FakeTensorMode

from mc_plugins.backends.hardware import choose_device, worker_device
from mc_plugins.errors import ConfigError
from mc_plugins.nn.recurrent import Gru, Lstm
from mc_plugins.training.processes import sweep_runner
from mc_plugins.training.processes.sweep import Planned


@pytest.fixture
def four_cards(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)


def test_a_card_that_cuda_cannot_start_is_not_the_default(four_cards, monkeypatch):
    assert choose_device().type == "cuda"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device().type == "cpu"
    with pytest.raises(ConfigError, match="this machine has: cpu"):
        choose_device("cuda")


def test_mps_is_used_only_when_asked(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert [choose_device(name).type for name in (None, "mps")] == ["cpu", "mps"]


@pytest.mark.parametrize(("name", "cards"), [(None, [0, 1]), ("cuda:2", [2, 3]), ("cuda:3,1", [3, 1])])
def test_workers_take_the_named_cards(four_cards, name, cards):
    assert [worker_device(name, place, 2).index for place in range(2)] == cards


@pytest.mark.parametrize(("name", "message"), [("cuda:3", "is not there"), ("cuda:0,1,2", "3 cards for 2 workers")])
def test_cards_that_do_not_fit_the_workers_are_refused(four_cards, name, message):
    with pytest.raises(ConfigError, match=message):
        worker_device(name, 0, 2)


def test_a_sweep_puts_several_small_runs_on_each_named_card(four_cards, monkeypatch):
    properties = type("Properties", (), {"total_memory": 24 * 10**9})
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)
    monkeypatch.setattr(sweep_runner, "usable_cores", lambda: 16)
    small, large = (
        [Planned(None, None, config, config, {})] * 20 for config in (quick_config(), {"featurizer": "transformer"})
    )
    assert sweep_runner.places_for(small, None, "cuda:1,3") == ["cuda:1", "cuda:3"] * 3
    assert sweep_runner.places_for(small, None, None) == ["cuda:0", "cuda:1", "cuda:2", "cuda:3"] * 2
    assert sweep_runner.places_for(large, None, "cuda:1,3") == ["cuda:1", "cuda:3"]


@pytest.mark.parametrize("kind", [Lstm, Gru])
def test_on_a_card_a_recurrent_layer_gets_fp32_and_no_autocast(kind):
    layer, seen = kind(4, 3, bidirectional=False), []

    def kernel(sequence):
        seen.append((sequence.dtype, torch.is_autocast_enabled("cuda")))
        return sequence, None

    layer.directions[0].forward = kernel
    torch.set_autocast_enabled("cuda", True)
    try:
        with FakeTensorMode():
            (states,) = layer.run([torch.empty(5, 2, 4, dtype=torch.bfloat16, device="cuda")])
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert (seen, states.dtype) == ([(torch.float32, False)], torch.bfloat16)


HOST = """
import torch
from torch.backends import cuda, cudnn
from mc_plugins.backends.hardware import full_fp32

def flags():
    precisions = [each.fp32_precision for each in (torch.backends, cudnn, cudnn.rnn, cudnn.conv, cuda.matmul)]
    return cudnn.benchmark, cudnn.deterministic, cudnn.enabled, precisions

cudnn.benchmark = cudnn.deterministic = True
for setting in ("pass", "torch.backends.fp32_precision = 'tf32'", "cudnn.conv.fp32_precision = 'ieee'"):
    exec(setting)
    before = flags()
    with full_fp32(torch.device("cuda")):
        with full_fp32(torch.device("cuda")):
            pass
        assert (cudnn.rnn.fp32_precision, cudnn.conv.fp32_precision, flags()[:3]) == ("ieee", "ieee", before[:3])
    assert flags() == before
"""


def test_prediction_leaves_a_hosts_cudnn_settings_as_they_were():
    finished = subprocess.run([sys.executable, "-c", HOST], capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
