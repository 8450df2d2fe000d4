import csv
import io
import json

import pytest
from samples import write_lines
from scipy import stats


def make_run(folder, variant, seed, f1, data="same", finished=True):
    folder.mkdir(parents=True)
    files = {
        "run.json": {"format_version": 1, "package_version": "0", "data": {"validation": {"sha256": data}}},
        "config.json": {"train_data_path": "a.json", "model": variant, "random_seed": seed},
        "metrics.json": {
            "finished": finished,
            "training_epochs": 1,
            "training_seconds": 1.0,
            "best_epoch": 0,
            "best_validation_f1": f1,
            "best_validation_exact_match": f1 - 10,
        },
    }
    for name, value in files.items():
        (folder / name).write_text(json.dumps(value))


@pytest.fixture
def runs(tmp_path):
    for name, scores in (("baseline", [70, 71, 72]), ("=a_gate|<b>", [72, 75, 78])):
        for seed, f1 in enumerate(scores):
            make_run(tmp_path / "runs" / name / f"seed_{seed}", name, seed, f1)
    return tmp_path / "runs"


def test_seeds_are_grouped_and_tested_against_the_baseline(runs, mcrun):
    result = mcrun("compare", runs, runs / "baseline", "--format", "json").json
    baseline, gate = result["rows"]
    assert (baseline["name"], baseline["runs"], baseline["f1_mean"], baseline["f1_sd"]) == ("baseline", 3, 71, 1)
    assert (gate["f1_difference"], gate["f1_t"]) == pytest.approx((4, 4 / (10 / 3) ** 0.5))
    assert gate["f1_p"] == pytest.approx(2 * stats.t.sf(gate["f1_t"], gate["f1_degrees_of_freedom"]))
    assert "Too few seeds" in result["notes"][0]


def test_a_name_stays_text_in_every_format(runs, mcrun):
    shown = {layout: mcrun("compare", runs, "--format", layout).out for layout in ("table", "markdown", "latex", "csv")}
    assert "75.00 ± 3.00" in shown["table"]
    assert r"| =a_gate\|\<b\> | 3 |" in shown["markdown"]
    assert r"=a\_gate$|$$<$b$>$ & 3 & 65.00 $\pm$ 3.00" in " ".join(shown["latex"].split())
    assert [row["name"] for row in csv.DictReader(io.StringIO(shown["csv"]))] == ["baseline", "'=a_gate|<b>"]


def test_unfinished_and_repeated_runs_are_left_out_aloud(runs, mcrun):
    make_run(runs / "baseline" / "seed_7", "baseline", 7, 5, finished=False)
    make_run(runs / "copy", "baseline", 0, 70)
    result = mcrun("compare", runs, "--format", "json").json
    assert result["rows"][0]["runs"] == 3
    assert sum("Left out" in note for note in result["notes"]) == 2


def test_a_run_that_is_left_out_says_which_cause_applies(runs, mcrun):
    unfinished = runs / "baseline" / "seed_7"
    make_run(unfinished, "baseline", 7, 5, finished=False)
    assert "it has not finished training." in mcrun("compare", unfinished).error
    assert "it has no evaluation" in mcrun("compare", runs / "baseline" / "seed_0", "--evaluation", "dev").error


def test_seeds_of_one_name_that_differ_in_their_config_say_how(runs, mcrun):
    make_run(runs / "baseline" / "seed_7", "changed", 7, 5)
    notes = " ".join(mcrun("compare", runs, "--format", "json").json["notes"])
    assert """differs from that of 'baseline (1)': model.type "baseline" -> "changed".""" in notes


def test_runs_scored_on_other_data_are_refused(runs, mcrun):
    make_run(runs / "other", "other", 0, 90, data="different")
    assert "scored on different data" in mcrun("compare", runs).error


def test_two_predictions_files_get_a_paired_bootstrap(tmp_path, mcrun):
    data = write_lines(
        tmp_path / "d.jsonl", [{"id": n, "question": "?", "context": f"x y {n}", "answer": "x"} for n in range(40)]
    )
    files = [write_lines(tmp_path / f"{cut}.json", [{n: "xy"[n >= cut] for n in range(40)}]) for cut in (10, 30)]
    row = mcrun("compare", *files, "--data", data, "--format", "json").json["rows"][1]
    assert (row["first"], row["second"], row["difference"]) == (25, 75, 50)
    assert 30 < row["low"] < 50 < row["high"] < 70
    assert row["p"] < 0.001


def test_two_tables_of_answers_are_read_with_the_columns_of_the_data(tmp_path, mcrun):
    data, files = tmp_path / "d.csv", [tmp_path / "a.csv", tmp_path / "b.csv"]
    data.write_text("frage,stelle,antwort\n" + "".join(f"Who?,x y {n},x\n" for n in range(40)))
    for path, cut in zip(files, (10, 30), strict=True):
        rows = "".join(f"Who?,x y {n},x,{'xy'[n >= cut]},0.5,0,1,{n + 1},\n" for n in range(40))
        path.write_text("frage,stelle,antwort,predicted_answer,score,start,end,record,error\n" + rows)
    columns = "{dataset_reader: {columns: {question: 'frage', context: 'stelle', answer: 'antwort'}}}"
    row = mcrun("compare", *files, "--data", data, "-o", columns, "--format", "json").json["rows"][1]
    assert (row["first"], row["second"]) == (25, 75)
