"""The plugin is never imported here: its parts are found through its entry point."""

from pathlib import Path

import pytest

import mc_plugins
from mc_plugins import testing


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Returns a function that opens the MLflow store of the working directory."""
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    from mlflow import MlflowClient

    return lambda: MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")


def test_the_loss():
    testing.check_loss({"type": "confidence_penalty", "strength": 0.2})


def test_the_metric():
    assert testing.check_metric("gold_overlap") == (100, 0)


def test_the_augmentation_changes_answers_that_are_numbers_with_their_passage():
    for example in testing.check_augmentation("other_numbers"):
        ((text, start),) = example.answers
        assert example.context[start : start + len(text)] == text


def test_a_run_that_is_resumed_again_and_again_is_one_run_in_mlflow(store, tmp_path):
    state = testing.check_callback("mlflow_sqlite", tmp_path)
    (run,) = store().search_runs(["0"])
    assert (run.info.run_id, run.info.status) == (state["run_id"], "FINISHED")
    assert [each.step for each in store().get_metric_history(run.info.run_id, "validation_f1")] == [0, 1]


def test_all_parts_train_together(store):
    metrics = mc_plugins.train(testing.tiny_config(Path(__file__).with_name("all_parts.jsonnet")), "run")
    (run,) = store().search_runs(["0"])
    logged = store().get_metric_history(run.info.run_id, "validation_metrics/gold_overlap")
    assert max(each.value for each in logged) == metrics["best_validation_metrics"]["gold_overlap"]
    assert run.data.metrics["loss_metrics/entropy"] > 0
