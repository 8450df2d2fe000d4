"""A plugin's loss, callback, metric and augmentation together with all the other keys, across interruptions."""

import json
import signal

import pytest
from samples import config_file, start, wait_for

from benchmarks.run_outcome import outcome
from mc_plugins import testing


@pytest.mark.parametrize("workers", [1, 2])
def test_recovery_is_bit_for_bit(workers, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    trainer = {
        "num_epochs": 8,
        "checkpoint_minutes": 0,
        "loss": "confidence_penalty",
        "callbacks": ["mlflow_sqlite"],
        "metrics": ["gold_overlap"],
        "validation_metric": "+gold_overlap",
        "learning_rate_scheduler": {"type": "reduce_on_plateau", "patience": 0},
        "no_grad": ["^interaction"],
        "optimizer.parameter_groups": [[["^head"], {"lr": 0.005}]],
    }
    changes = {
        "train_data_path": [testing.TINY_DATA, {"path": "bundled://quickstart_dev.json", "weight": 0.1}],
        "test_data_path": "bundled://questions.jsonl",
        "augmentations": ["other_numbers", "question_typo", "drop_sentences"],
        "trainer": trainer,
    }
    command = "train", config_file(tmp_path, changes), "--workers", workers, "--device", "cpu", "--recover", "-s"

    def finish(name):
        process = start(*command, name, cwd=tmp_path)
        out, err = process.communicate(timeout=200)
        assert process.returncode == 0, err
        return json.loads(out), err

    killed = start(*command, "broken", cwd=tmp_path)
    wait_for((tmp_path / "broken" / "metrics_epoch_1.json").exists)
    killed.send_signal(signal.SIGKILL)
    killed.communicate(timeout=30)
    assert not (tmp_path / "broken" / "metrics_epoch_7.json").exists()
    assert "recovered at epoch" in finish("broken")[1]
    assert "gold_overlap" in finish("whole")[0]["test"]["metrics"]
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "whole")
