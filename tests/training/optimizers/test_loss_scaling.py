import dataclasses

import pytest
import torch
from samples import learner_for, quick_config

from mc_plugins.training.optimizers.loss_scaling import LossScaler


def weights_and_optimizer(learner):
    return {name: x.clone() for name, x in learner.state().items() if name.startswith(("model/", "optimizer"))}


@pytest.mark.parametrize("good_steps", [0, 2])
@pytest.mark.parametrize("optimizer", ["muon", "adam", "sgd", "adadelta"])
def test_one_overflowing_gradient_skips_the_whole_step(optimizer, good_steps):
    config = quick_config({"trainer": {"optimizer": {"type": optimizer, "lr": 0.01}, "grad_norm": 1}})
    learner, samples = learner_for(config, "fp16")
    for number in range(good_steps):
        learner.step_on_samples(samples[:4], number, 9)
    before, scale = weights_and_optimizer(learner), learner.state()["scaler/scale"].item()
    matrix = learner.model.passage_encoder.parts[1].gate.from_token.weight
    hook = matrix.register_hook(lambda gradient: gradient * torch.nan)
    learner.step_on_samples(samples[:4], good_steps, 9)
    torch.testing.assert_close(weights_and_optimizer(learner), before, atol=0, rtol=0)
    assert learner.state()["scaler/scale"] == scale / 2
    hook.remove()
    learner.step_on_samples(samples[:4], good_steps + 1, 9)
    assert learner.is_finite()
    assert not torch.equal(matrix, before["model/passage_encoder.parts.1.gate.from_token.weight"])


def test_a_worker_whose_first_share_is_empty_steps_with_the_others():
    learner, samples = learner_for(quick_config(), "fp16")
    second_of_two = dataclasses.replace(learner.workers, rank=1, count=2)
    learner.collator = dataclasses.replace(learner.collator, workers=second_of_two)
    assert learner.step_on_samples(samples[:1], 0, 1) == 0
    assert learner.is_finite()


def test_the_scale_doubles_after_2000_good_steps_in_a_row():
    scaler, scales = LossScaler(torch.device("cpu")), []
    for value in [1.0] * 1999 + [torch.inf] + [1.0] * 2001:
        scaler.unscale(torch.tensor([value]))
        scales.append(scaler.scale.item())
    assert scales == [1024] * 1999 + [512] * 2000 + [1024] * 2
