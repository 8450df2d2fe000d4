"""The device paths, against the CPU's. `make test-gpu` runs these."""

import pytest
import torch
from samples import BRIDGE, config_file, learner_for, start, tiny_bert, without_dropout

import mc_plugins
from mc_plugins import testing
from mc_plugins.runs.folder import RunFolder

DEVICE = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None
pytestmark = pytest.mark.skipif(not DEVICE, reason="no GPU")
needs_cuda = pytest.mark.skipif(DEVICE != "cuda", reason="no CUDA device")


def config(name, precision="fp32"):
    return testing.tiny_config(name, {"featurizer.tokenizer": "regex", "trainer.precision": precision})


@pytest.mark.parametrize(
    "precision", ["fp32", pytest.param("bf16", marks=needs_cuda), pytest.param("fp16", marks=needs_cuda)]
)
@pytest.mark.parametrize("name", ["gated_dmn", "dmn_seq2seq", "fast"])
def test_a_run_on_the_device_answers_as_on_the_cpu_and_recovers_there(name, precision, tmp_path):
    mc_plugins.train(config(name, precision), tmp_path, device=DEVICE)
    on_device, on_cpu = (mc_plugins.load(tmp_path, device=device) for device in (DEVICE, "cpu"))
    assert on_device.answer("When?", BRIDGE).score == pytest.approx(on_cpu.answer("When?", BRIDGE).score, abs=1e-4)
    testing.check_batch_independence(on_device)
    more = {"trainer.num_epochs": 3}
    assert mc_plugins.train(config(name), tmp_path, overrides=more, recover=True, device="cpu")["training_epochs"] == 3


@needs_cuda
@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("name", ["gated_dmn", "fast"])
def test_the_tuned_step_follows_the_plain_one_in_half_precision(name, precision):
    (plain, samples), (tuned, _) = (learner_for(without_dropout(config(name)), precision, "cuda") for _ in range(2))
    tuned.tune(samples)
    for number in range(6):
        torch.testing.assert_close(
            tuned.step_on_samples(samples[:8], number, 6),
            plain.step_on_samples(samples[:8], number, 6),
            atol=0,
            rtol=0.02,
        )
    assert len(tuned.graphs) == 1


@needs_cuda
@pytest.mark.parametrize("name", ["gated_bidaf", "gru_baseline"])
def test_recurrent_layers_run_in_cudnn_under_bf16(name):
    learner, samples = learner_for(config(name), "bf16", "cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        learner.step_on_samples(samples[:8], 0, 1)
    kernels = {event.name for event in profile.events()}
    assert "aten::_cudnn_rnn" in kernels
    assert not any("_cell" in kernel for kernel in kernels)


@pytest.mark.parametrize("is_tuned", [False, True])
def test_a_run_in_short_slots_ends_where_an_unbroken_one_does(is_tuned, tmp_path):
    changed = {"trainer.compile": is_tuned}
    mc_plugins.train(config("gated_bidaf"), tmp_path / "whole", overrides=changed, device=DEVICE)
    in_slots = {"overrides": changed, "device": DEVICE, "max_minutes": 0}
    while not mc_plugins.train(config("gated_bidaf"), tmp_path / "slots", **in_slots)["finished"]:
        pass
    whole, slots = (RunFolder(tmp_path / name).epochs()[-1].training_loss for name in ("whole", "slots"))
    assert slots == pytest.approx(whole, rel=1e-3)


def test_builtin_answers_as_on_the_cpu(builtin):
    on_device = mc_plugins.load("builtin", device=DEVICE)
    got, expected = on_device.answer("When did it open?", BRIDGE), builtin.answer("When did it open?", BRIDGE)
    assert (got.answer, got.score) == ("1932", pytest.approx(expected.score, abs=1e-4))
    testing.check_batch_independence(on_device)


@pytest.mark.parametrize("is_tuned", [False, True])
def test_a_hub_architecture_answers_as_on_the_cpu_and_trains(is_tuned, tmp_path):
    model = f"hf://{tiny_bert(tmp_path / 'bert')}"
    on_device, on_cpu = (mc_plugins.load(model, device=device).answer("When?", BRIDGE) for device in (DEVICE, "cpu"))
    assert (on_device.answer, on_device.score) == (on_cpu.answer, pytest.approx(on_cpu.score, abs=1e-4))
    changes = {"trainer": {"num_epochs": 2, "compile": is_tuned}}
    assert mc_plugins.finetune(model, testing.TINY_DATA, tmp_path / "run", overrides=changes, device=DEVICE)["finished"]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_gpus_train_together(tmp_path):
    process = start("train", config_file(tmp_path), "-s", tmp_path / "run", "--workers", 2)
    assert '"finished": true' in process.communicate(timeout=300)[0]
