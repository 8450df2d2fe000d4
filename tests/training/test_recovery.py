import errno
import json
import os
import shutil
import signal

import pytest
import torch
from filelock import FileLock
from samples import config_file, quick_config, start, wait_for

import mc_plugins
from benchmarks.run_outcome import outcome
from mc_plugins.errors import TrainingError
from mc_plugins.runs.checkpoints import checkpoint_paths
from mc_plugins.sources.locations import BUNDLED
from mc_plugins.training.losses import SpanLoss

FOUR_EPOCHS = {"trainer.num_epochs": 4, "trainer.checkpoint_minutes": 0}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    run = tmp_path_factory.mktemp("unbroken")
    mc_plugins.train(quick_config(FOUR_EPOCHS), run, device="cpu")
    return outcome(run)


class Crash(BaseException):
    pass


def fail_at_write(monkeypatch, number, error):
    """Every file is synced just before it takes its place."""
    calls, real = iter(range(10**6)), os.fsync

    def fsync(descriptor):
        if next(calls) == number:
            raise error
        real(descriptor)

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("write", range(13))
def test_a_crash_at_any_write_loses_nothing(unbroken, tmp_path, monkeypatch, write):
    fail_at_write(monkeypatch, write, Crash())
    with pytest.raises(Crash):
        mc_plugins.train(quick_config(FOUR_EPOCHS), tmp_path, device="cpu")
    mc_plugins.train(quick_config(FOUR_EPOCHS), tmp_path, recover=True, device="cpu")
    assert outcome(tmp_path) == unbroken


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_process_recovers_bit_for_bit(unbroken, tmp_path, number):
    run, config = tmp_path / "run", config_file(tmp_path, FOUR_EPOCHS)
    process = start("train", config, "-s", run, "--device", "cpu")
    wait_for((run / "metrics_epoch_1.json").exists)
    process.send_signal(number)
    _, err = process.communicate(timeout=20)
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert "Traceback" not in err
    first_epoch = (run / "metrics_epoch_0.json").read_bytes()
    mc_plugins.train(config, run, recover=True, device="cpu")
    assert outcome(run) == unbroken
    assert (run / "metrics_epoch_0.json").read_bytes() == first_epoch  # Its timings would differ, had it run again.


def test_muon_and_negatives_recover_too(tmp_path, monkeypatch):
    config = mc_plugins.testing.tiny_config("fast", {"trainer.checkpoint_minutes": 0})
    mc_plugins.train(config, tmp_path / "whole", device="cpu")
    fail_at_write(monkeypatch, 5, Crash())
    with pytest.raises(Crash):
        mc_plugins.train(config, tmp_path / "broken", device="cpu")
    mc_plugins.train(config, tmp_path / "broken", recover=True, device="cpu")
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")


def test_a_full_disk_and_a_torn_checkpoint(unbroken, tmp_path, monkeypatch, mcrun):
    run, config = tmp_path / "run", config_file(tmp_path, FOUR_EPOCHS)
    fail_at_write(monkeypatch, 13, OSError(errno.ENOSPC, "No space left on device"))
    assert "No space left on device. The best weights" in mcrun("train", config, "-s", run, "--device", "cpu").error
    assert not list(run.glob("*.partial"))
    assert mc_plugins.load(run).answer("?", "x").answer == "x"
    newest = checkpoint_paths(run)[0]
    newest.write_bytes(newest.read_bytes()[: newest.stat().st_size // 2])
    assert "is damaged; falling back" in mcrun("train", config, "-s", run, "--recover", "--device", "cpu").err
    assert outcome(run) == unbroken


@pytest.mark.parametrize("fault", ["nan", "memory"])
def test_a_fault_in_a_step_leaves_the_best_weights(tmp_path, monkeypatch, mcrun, fault):
    run, config = tmp_path / "run", config_file(tmp_path)
    mcrun("train", config, "-s", run)
    before, real = outcome(run)[1:], SpanLoss.__call__

    def faulty(*arguments):
        if fault == "memory":
            raise torch.OutOfMemoryError("CUDA out of memory")
        return real(*arguments) * torch.nan

    monkeypatch.setattr(SpanLoss, "__call__", faulty)
    message = mcrun("train", config, "-s", run, "-r", "-o", "{'trainer.num_epochs': 3}").error
    assert ("the loss is nan" if fault == "nan" else "out of memory") in message
    assert outcome(run)[1:] == before


def test_recovery_refuses_a_changed_config_or_changed_data(tmp_path, mcrun):
    data = shutil.copy(BUNDLED / "tiny.json", tmp_path / "data.json")
    arguments = "train", config_file(tmp_path, {"train_data_path": data}), "-s", tmp_path / "run", "--recover"
    mcrun(*arguments)
    assert "trainer.optimizer.lr: 0.02 -> 0.5" in mcrun(*arguments, "-o", "{'trainer.optimizer.lr': 0.5}").error
    assert "trainer.num_epochs: 2 -> 1" in mcrun(*arguments, "-o", "{'trainer.num_epochs': 1}").error
    longer = mcrun(*arguments, "-o", "{'trainer.num_epochs': 3}", "--precision", "bf16")
    assert longer.json["training_epochs"] == 3
    assert "not be bit for bit that of an unbroken run: precision fp32 -> bf16" in longer.err
    data.write_text(data.read_text().replace("When", "WHEN"))
    assert "its data has changed:\n  train.sha256" in mcrun(*arguments, "-o", "{'trainer.num_epochs': 3}").error


def test_a_run_is_replaced_only_by_force_and_only_its_own_files(tiny_run, tmp_path, mcrun):
    run, config = shutil.copytree(tiny_run, tmp_path / "run"), config_file(tmp_path, {"trainer.num_epochs": 1})
    (run / "notes.txt").write_text("mine")
    assert "holds a run; pass --recover" in mcrun("train", config, "-s", run).error
    assert "no such file" in mcrun("train", config, "-s", run, "-f", "-o", "{train_data_path: 'gone.json'}").error
    assert outcome(run) == outcome(tiny_run)
    assert mcrun("train", config, "-s", run, "--force").json["training_epochs"] == 1
    assert (run / "notes.txt").exists()
    assert not (run / "metrics_epoch_1.json").exists()


def test_force_leaves_a_folder_that_is_no_run(tmp_path, mcrun):
    (tmp_path / "config.json").write_text("{}")
    assert "is not a run" in mcrun("train", config_file(tmp_path), "-s", tmp_path, "--force").error
    assert sorted(path.name for path in tmp_path.iterdir()) == ["config.json", "quick.jsonnet"]


def test_two_runs_cannot_write_one_folder(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(TrainingError, match="another run is writing"):
        mc_plugins.train(quick_config(), tmp_path, force=True)


def test_a_run_of_a_newer_format_is_refused(tiny_run, tmp_path, mcrun):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    (run / "run.json").write_text(json.dumps({"format_version": 99, "package_version": "9"}))
    assert "Upgrade mc_plugins" in mcrun("train", run / "config.json", "-s", run, "-r").error


def test_short_slots_stop_with_status_0_and_end_as_an_unbroken_run(unbroken, tmp_path, mcrun):
    command = "train", config_file(tmp_path, FOUR_EPOCHS), "-s", tmp_path / "run", "--device", "cpu"
    # No time at all still buys one step or one validation, and an epoch has three and one.
    results = [mcrun(*command, "--max-minutes", 0) for _ in range(16)]
    assert [result.json["finished"] for result in results] == [False] * 15 + [True]
    assert "the time is up at epoch 0 (1 of 4), batch 1" in results[0].err
    assert outcome(tmp_path / "run") == unbroken


def test_a_slot_that_is_long_enough_changes_nothing(unbroken, tmp_path):
    assert mc_plugins.train(quick_config(FOUR_EPOCHS), tmp_path, device="cpu", max_minutes=60)["finished"]
    assert outcome(tmp_path) == unbroken


def test_force_with_a_time_limit_is_refused_since_it_could_never_finish(tmp_path, mcrun):
    assert (
        "give one of them"
        in mcrun("train", config_file(tmp_path), "-s", tmp_path / "run", "-f", "--max-minutes", 1).error
    )
