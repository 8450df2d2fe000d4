"""The evidence in results/ bears out the scores that the docs take from it."""

import json
import shutil

import pytest

from benchmarks.evidence import rebuild, stored
from benchmarks.evidence.collect import DEV_SCORES, DEV_SPANS, dev_answers, validates_on_dev
from benchmarks.gate_effect import gate_effect
from mc_plugins.config.jsonnet import find_config
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.errors import McError
from mc_plugins.reports.runs import find_runs
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.sources.locations import BUNDLED

RUNS = {run.path.relative_to(stored.RUNS).as_posix(): run for run in find_runs([stored.RUNS])}


def having(file):
    return [name for name, run in RUNS.items() if (run.path / file).exists()]


@pytest.mark.parametrize("name", having(DEV_SPANS))
def test_a_runs_spans_score_what_is_reported(name, real_data):
    run, dev = RUNS[name], read_dataset(real_data("dev-v1.1.json.gz")).examples
    scores = averages(score_answers(dev, dev_answers(run, dev)))
    reported = vars(run.metrics().best_validation) if validates_on_dev(run) else run.read(DEV_SCORES)
    for metric in ("exact_match", "f1"):
        # Python versions round a sum's last digits differently.
        assert scores[metric] == pytest.approx(reported[metric], abs=1e-9)


def test_the_gates_gain_is_the_difference_between_the_two_runs():
    plain, gated = (RUNS[name].metrics().best_validation for name in ("bidaf/trial_fp32", "gated_bidaf/seed_13"))
    assert stored.benchmark("gate_effect")["f1"]["difference"] == pytest.approx(gated.f1 - plain.f1)


def test_the_gates_interval_comes_from_the_stored_spans(real_data):
    for measure, gain in gate_effect(read_dataset(real_data("dev-v1.1.json.gz")).examples).items():
        assert stored.benchmark("gate_effect")[measure] == pytest.approx(gain)


@pytest.mark.parametrize("name", having("evaluations/dev_M10.json"))
def test_span_limits_were_scored_on_the_epoch_that_the_run_kept(name):
    """M = 10 is the runs' own limit, so a score that differs is left over from before the run went on."""
    run = RUNS[name]
    assert run.read("evaluations/dev_M10.json")["f1"] == pytest.approx(run.read(DEV_SCORES)["f1"])
    assert run.read("evaluations/holdout_M10.json")["f1"] == pytest.approx(run.metrics().best_validation.f1)


def test_results_holds_only_data_with_each_run_under_its_config():
    assert {path.suffix for path in stored.RESULTS.rglob("*") if path.is_file()} == {".json", ".gz"}
    for name in RUNS:
        config, _, run = name.rpartition("/")
        assert run.startswith("trial_") or run == f"seed_{RUNS[name].spec()['random_seed']}"
        assert config in ("builtin", "finetune") or find_config(config).is_file()


@pytest.mark.parametrize(
    ("missing", "table"),
    [
        ("benchmarks/training.json", "training"),
        ("runs/dmn_gru/seed_13/evaluations/dev.json", "paper1"),
        ("runs/gated_bidaf/trial_fp32/run.json", "paper2_epochs"),
    ],
)
def test_missing_evidence_fails_the_rebuild(missing, table, tmp_path, monkeypatch):
    copy, page = shutil.copytree(stored.RESULTS, tmp_path / "results"), f"<!-- table: {table} -->\n<!-- end -->"
    monkeypatch.setattr(stored, "RUNS", copy / "runs")
    monkeypatch.setattr(stored, "BENCHMARKS", copy / "benchmarks")
    assert "|" in rebuild.filled(page)
    (copy / missing).unlink()
    with pytest.raises((FileNotFoundError, McError)):
        rebuild.filled(page)


def test_careful_ships_the_calibration_that_was_fitted_for_it():
    shipped = json.loads((BUNDLED / "careful.json").read_bytes())["decoding"]["calibration"]
    assert shipped == pytest.approx(stored.benchmark("two_stage_tuning")["calibration"]["fitted"], abs=1e-4)
