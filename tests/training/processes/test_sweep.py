import json
import shutil

from samples import config_file

from mc_plugins import testing
from mc_plugins.runs.folder import RunFolder
from mc_plugins.sources.locations import BUNDLED


def sweep_file(folder, **keys):
    config_file(folder, {"trainer.num_epochs": 1})
    (path := folder / "sweep.jsonnet").write_text(json.dumps({"configs": ["quick.jsonnet"], **keys}))
    return path


def test_a_sweep_survives_a_failure_and_later_does_only_what_is_left(tmp_path, mcrun, monkeypatch):
    monkeypatch.chdir(tmp_path)
    evaluations = {"short": {"overrides": {"decoding.max_span_tokens": 1}}}
    file = sweep_file(
        tmp_path, grid={"train_data_path": ["late.json", testing.TINY_DATA]}, seeds=[4], evaluations=evaluations
    )
    assert "1 of 2 runs failed" in mcrun("sweep", file, "-s", "runs").error
    finished = tmp_path / "runs" / "quick,train_data_path=option1" / "seed_4"
    written = {path: path.stat().st_mtime_ns for path in finished.rglob("*")}
    assert json.loads((finished / "config.json").read_text())["random_seed"] == 4

    (tmp_path / "late.json").write_text('{"question": "Where?", "context": "At the mill.", "answer": "mill"}')
    assert mcrun("sweep", file, "-s", "runs").status == 0
    assert {path: path.stat().st_mtime_ns for path in finished.rglob("*")} == written
    rows = mcrun("compare", "runs", "--evaluation", "short", "--format", "json").json["rows"]
    assert [row["name"] for row in rows] == [
        "quick,train_data_path=late.json / short",
        "quick,train_data_path=option1 / short",
    ]


def test_every_config_is_checked_before_the_first_starts(tmp_path, mcrun):
    file = sweep_file(tmp_path, grid={"model.passage_encoder.1.gated.hidden_size": [6, 5]})
    assert (
        "hidden_size=5: model.passage_encoder[1]: widths must agree"
        in mcrun("sweep", file, "-s", tmp_path / "runs").error
    )
    assert not (tmp_path / "runs").exists()


def test_a_sweep_out_of_time_stops_with_status_0_and_goes_on(tmp_path, mcrun):
    command = "sweep", sweep_file(tmp_path, seeds=[1, 2]), "-s", tmp_path / "runs", "--device", "cpu"
    result = mcrun(*command, "--max-minutes", 0, "--workers", 1)
    assert (result.status, "the time is up with 2 of 2 runs left" in result.err) == (0, True)
    assert [path.name for path in (tmp_path / "runs" / "quick").iterdir() if path.is_dir()] == ["seed_1"]
    assert "all 2 runs are finished" in mcrun(*command, "--max-minutes", 60).err
    assert "recovered at epoch 0, batch 1" in (tmp_path / "runs" / "quick" / "seed_1" / "out.log").read_text()


def test_a_sweep_rescores_what_has_changed_and_refuses_changed_training_data(tmp_path, mcrun):
    train, scored = (shutil.copy(BUNDLED / "tiny.json", tmp_path / name) for name in ("train.json", "scored.json"))

    def sweep(limit):
        evaluations = {"other": {"data": str(scored), "overrides": {"decoding.max_span_tokens": limit}}}
        file = sweep_file(tmp_path, overrides={"train_data_path": str(train)}, evaluations=evaluations)
        return mcrun("sweep", file, "-s", tmp_path / "runs", "--device", "cpu")

    def result():
        return RunFolder(tmp_path / "runs" / "quick" / "seed_13").evaluations()["other"]

    sweep(9)
    assert "finished already" in sweep(9).err
    sweep(1)
    assert result()["rescoring"]["overrides"] == {"decoding.max_span_tokens": 1}
    scored.write_text('{"question": "?", "context": "x", "answer": "x"}')
    sweep(1)
    assert result()["total"] == 1
    train.write_text(train.read_text().replace("When", "In which year"))
    assert "its data has changed" in sweep(1).error
