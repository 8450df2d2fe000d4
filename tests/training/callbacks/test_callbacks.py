import json
from pathlib import Path

import pytest
from samples import config_file, quick_config
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mc_plugins
from benchmarks.run_outcome import outcome
from mc_plugins import testing
from mc_plugins.runs.folder import RunFolder
from mc_plugins.training.callbacks import Callback, tensorboard


class Diary(Callback):
    """Notes each call in its state, and stops the run after `epochs`."""

    def __init__(self, epochs: int):
        self.epochs, self.calls = epochs, []

    def on_batch(self, run, loss, learning_rate):
        self.calls.append(f"step {run.step}")

    def on_epoch(self, run, epoch):
        self.calls.append(f"epoch {epoch.metrics.epoch}")

    def reason_to_stop(self, run):
        return "enough" if sum(call.startswith("epoch") for call in self.calls) == self.epochs else None

    def on_end(self, run):
        (run.folder.path / "diary.json").write_text(json.dumps(self.calls))

    def state_dict(self):
        return {"calls": self.calls}

    def load_state_dict(self, state):
        self.calls = state["calls"]


@pytest.mark.parametrize("max_minutes", [None, 0], ids=["unbroken", "resumed after every step"])
def test_a_callback_sees_each_step_once_keeps_its_state_and_stops_the_run(max_minutes, tmp_path, monkeypatch):
    monkeypatch.setitem(Callback._parts, "diary", Diary)
    config = quick_config({"trainer": {"num_epochs": 9, "callbacks": [{"type": "diary", "epochs": 2}]}})
    while not mc_plugins.train(config, tmp_path, device="cpu", max_minutes=max_minutes)["finished"]:
        assert RunFolder(tmp_path).metrics().stop_reason == "the time is up"
    steps = [f"step {number}" for number in range(1, 7)]
    assert json.loads((tmp_path / "diary.json").read_text()) == [*steps[:3], "epoch 0", *steps[3:], "epoch 1"]
    metrics = RunFolder(tmp_path).metrics()
    assert (metrics.training_epochs, metrics.stop_reason) == (2, "enough")


def test_the_bar_shows_on_a_terminal(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    mc_plugins.train(quick_config(), tmp_path, device="cpu")
    shown = capsys.readouterr().err
    assert "epoch 1 (2 of 2)" in shown
    assert "2/3" in shown


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_events_that_find_the_disk_full_do_not_hang_the_run(tmp_path, monkeypatch):
    real = tensorboard._EventFile
    monkeypatch.setattr(tensorboard, "_EventFile", lambda _: real("/dev/full"))
    assert mc_plugins.train(quick_config(), tmp_path, device="cpu")["finished"]


class Failing(Callback):
    def on_epoch(self, run, epoch):
        if epoch.metrics.epoch == 1:
            raise ConnectionError("the server is away")


def test_a_callback_that_raises_is_named_and_the_run_resumes_without_it(tmp_path, monkeypatch, mcrun):
    monkeypatch.setitem(Callback._parts, "failing", Failing)
    command = "train", config_file(tmp_path), "-s", tmp_path / "run", "--recover", "--device", "cpu"
    message = mcrun(*command, "-o", "{'trainer.callbacks': ['failing']}").error
    assert f"the callback 'failing' raised ConnectionError at {__file__}:" in message
    assert "recovered at epoch 1, batch 3" in mcrun(*command).err
    mc_plugins.train(quick_config(), tmp_path / "unbroken", device="cpu")
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_a_default_callback_can_be_replaced_or_turned_off(tmp_path):
    often = {"trainer.callbacks": [{"type": "tensorboard", "interval": 1}]}
    mc_plugins.train(quick_config(often), tmp_path / "often", device="cpu")
    events = EventAccumulator(str(tmp_path / "often" / "tensorboard")).Reload().Scalars("step/loss")
    assert [event.step for event in events] == [1, 2, 3, 4, 5, 6]
    mc_plugins.train(quick_config({"trainer.enable_default_callbacks": False}), tmp_path / "off", device="cpu")
    assert not (tmp_path / "off" / "tensorboard").exists()


def test_the_kit_catches_a_callback_that_forgets_its_state(tmp_path, monkeypatch):
    class Forgetful(Diary):
        def load_state_dict(self, state):
            pass

    monkeypatch.setitem(Callback._parts, "forgetful", Forgetful)
    with pytest.raises(AssertionError, match="does not restore"):
        testing.check_callback({"type": "forgetful", "epochs": 9}, tmp_path)


def test_the_kit_catches_forgotten_state_that_only_steps_change(tmp_path, monkeypatch):
    class Counting(Callback):
        steps = 0

        def on_batch(self, run, loss, learning_rate):
            self.steps += 1

        def state_dict(self):
            return {"steps": self.steps}

    monkeypatch.setitem(Callback._parts, "counting", Counting)
    with pytest.raises(AssertionError, match="does not restore"):
        testing.check_callback("counting", tmp_path)


def test_a_hook_of_another_name_is_refused(tmp_path, monkeypatch):
    class Misnamed(Callback):
        def on_epoch_end(self, run, epoch):
            pass

    monkeypatch.setitem(Callback._parts, "misnamed", Misnamed)
    with pytest.raises(mc_plugins.McError, match="on_epoch_end is never called"):
        mc_plugins.train(quick_config({"trainer.callbacks": ["misnamed"]}), tmp_path, device="cpu")
