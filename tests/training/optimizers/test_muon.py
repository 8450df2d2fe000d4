import copy

import pytest
import torch

from mc_plugins.backends import hardware
from mc_plugins.training.optimizers.optimizer import Muon


@pytest.mark.parametrize(("flags", "tolerance"), [("avx2 avx512_bf16", 1e-7), ("avx2", 2e-3)])
def test_it_goes_on_from_the_state_of_torchs_muon_with_the_same_steps(monkeypatch, flags, tolerance):
    monkeypatch.setattr(hardware, "_cpu_description", lambda: flags)
    theirs = torch.nn.Sequential(torch.nn.Linear(8, 24), torch.nn.Linear(24, 6))
    reference = torch.optim.Muon([layer.weight for layer in theirs], 0.02, 0.1, 0.9, adjust_lr_fn="match_rms_adamw")
    for layer in theirs:
        layer.weight.grad = torch.randn_like(layer.weight)
    reference.step()

    ours = copy.deepcopy(theirs)
    optimizer = Muon(lr=0.02, weight_decay=0.1, momentum=0.9).create(ours)[1]
    optimizer.load_state_dict(optimizer.state_dict() | {"state": copy.deepcopy(reference.state_dict()["state"])})
    for _ in range(3):
        for mine, other in zip(ours, theirs, strict=True):
            mine.weight.grad = other.weight.grad = torch.randn_like(mine.weight)
        optimizer.step()
        reference.step()
    gaps = [(mine.weight - other.weight).abs().max() for mine, other in zip(ours, theirs, strict=True)]
    assert max(gaps) < tolerance
    assert (max(gaps) > 1e-6) == ("bf16" not in flags), "bf16 is for processors that have it"
