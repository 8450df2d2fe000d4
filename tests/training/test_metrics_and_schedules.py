import random

import pytest
import torch
from samples import quick_config

import mc_plugins
from mc_plugins import testing
from mc_plugins.config import build
from mc_plugins.runs.folder import RunFolder
from mc_plugins.training.callbacks import Callback
from mc_plugins.training.metrics import Metric
from mc_plugins.training.schedules import Schedule

OTHER_DATA = "bundled://quickstart_dev.json"


class Scripted(Metric):
    def __init__(self, values: list[float]):
        self.values, self.calls = values, 0

    def __call__(self, examples, predictions):
        self.calls += 1
        return self.values[self.calls - 1]

    def state_dict(self):
        return {"calls": self.calls}

    def load_state_dict(self, state):
        self.calls = state["calls"]


@pytest.mark.parametrize("max_minutes", [None, 0], ids=["unbroken", "resumed after every step"])
def test_a_metric_picks_the_epoch_lowers_the_rate_and_stops_the_run(max_minutes, tmp_path, monkeypatch):
    rates = {}

    class Rates(Callback):
        def on_batch(self, run, loss, learning_rate):
            rates[run.progress.epoch] = learning_rate

    monkeypatch.setitem(Metric._parts, "scripted", Scripted)
    monkeypatch.setitem(Callback._parts, "rates", Rates)
    trainer = {
        "num_epochs": 9,
        "metrics": [{"type": "scripted", "values": [5, 3, 4, 3, 9]}],
        "validation_metric": "-scripted",
        "learning_rate_scheduler": {"type": "reduce_on_plateau", "factor": 0.5, "patience": 0},
        "callbacks": ["rates", {"type": "early_stopping", "patience": 3}],
    }
    config = quick_config({"trainer": trainer, "data_loader.batch_size": 24})
    while not (metrics := mc_plugins.train(config, tmp_path, device="cpu", max_minutes=max_minutes))["finished"]:
        pass
    assert (metrics["best_epoch"], metrics["best_validation_metrics"]) == (1, {"scripted": 3})
    assert metrics["stop_reason"] == "no better validation score in 3 epochs"
    assert list(rates.values()) == [0.02, 0.02, 0.02, 0.01, 0.005]


def test_the_plateau_schedule_is_torchs():
    rng, optimizer = random.Random(0), torch.optim.SGD([torch.zeros(1)], lr=1.0)
    theirs = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, "max", 0.5, patience=2, threshold=0, eps=0)
    ours, scores = build(Schedule, {"type": "reduce_on_plateau", "patience": 2}), []
    for epoch in range(40):
        scores.append(rng.random() + epoch / 100)
        theirs.step(scores[-1])
        ours.follow([score > max(scores[:index], default=-1) for index, score in enumerate(scores)])
        assert ours.factor(0, 1) == optimizer.param_groups[0]["lr"]
    assert ours.factor(0, 1) < 0.1


def test_warmup_rises_and_stays():
    schedule = build(Schedule, {"type": "warmup_then_constant", "steps": 4})
    assert [schedule.factor(step, 99) for step in range(6)] == [0.25, 0.5, 0.75, 1, 1, 1]


def test_a_test_file_is_scored_once_by_the_kept_model_with_the_configs_metrics(tmp_path):
    config = quick_config({"test_data_path": OTHER_DATA, "trainer.metrics": ["calibration_error"]})
    test = mc_plugins.train(config, tmp_path, device="cpu")["test"]
    scores = mc_plugins.evaluate(tmp_path, OTHER_DATA, device="cpu", backend="torch")
    assert (test["f1"], test["total"], test["already_seen"]) == (scores["f1"], scores["total"], {})
    assert test["metrics"] == {"calibration_error": scores["calibration_error"]["first_answer"]}
    assert RunFolder(tmp_path).record().data["test"]["sha256"] == scores["data_sha256"]


def test_a_test_file_that_was_trained_on_says_so(tmp_path):
    metrics = mc_plugins.train(quick_config({"test_data_path": testing.TINY_DATA}), tmp_path, device="cpu")
    assert metrics["test"]["already_seen"]["training"] == 24


def test_calibration_error_passes_the_kit():
    assert testing.check_metric("calibration_error") == pytest.approx((0.1, 0.9))
