"""The device paths, against the CPU's. `make test-gpu` runs these."""

import pytest
import torch
from samples import BRIDGE, config_file, start

import mc_plugins
from mc_plugins import testing
from mc_plugins.training.learner import Learner
from mc_plugins.training.preparation import check_experiment, prepare, read_splits
from mc_plugins.training.workers import Workers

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
def test_a_step_never_waits_for_the_device(precision):
    experiment = check_experiment(config("gated_bidaf"))
    prepared = prepare(experiment, read_splits(experiment))
    learner = Learner(experiment, prepared.model, Workers(torch.device("cuda")), precision)
    learner.step(prepared.training.samples[:8], 0, 2)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = learner.step(prepared.training.samples[:8], 1, 2)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two CUDA devices")
def test_two_gpus_train_together(tmp_path):
    process = start("train", config_file(tmp_path), "-s", tmp_path / "run", "--workers", 2)
    assert '"finished": true' in process.communicate(timeout=300)[0]
