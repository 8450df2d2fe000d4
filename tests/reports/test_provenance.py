"""A figure knows which data it came from, and what that data was used for."""

import json
import random
import shutil

import matplotlib.colors
import pytest
import torch
from samples import config_file, quick_config, write_lines

import mc_plugins
from benchmarks.gate import measure_gate
from mc_plugins import Example, testing
from mc_plugins.data.fingerprints import already_seen, fingerprints
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.inference.loading import load_model, load_on_torch
from mc_plugins.reports.run_report import build_report
from mc_plugins.runs.folder import RunFolder

OTHER_DATA = "bundled://quickstart_dev.json"


def as_lines(path, examples):
    return write_lines(
        path, [{"question": e.question, "context": e.context, "answer": e.answers[0].text} for e in examples]
    )


def test_a_score_on_training_data_says_so_in_any_file_and_order(tiny_run, tmp_path, mcrun):
    trained, new = (read_dataset(path).examples for path in (testing.TINY_DATA, OTHER_DATA))
    mixed = as_lines(tmp_path / "a.jsonl", random.Random(0).sample(trained, 10) + new[:20])
    result = mcrun("evaluate", tiny_run, mixed)
    assert result.json["already_seen"] == {"training": 10, "validation": 10}
    assert "the model trained on 10 of the 30 questions" in result.err
    assert mcrun("evaluate", tiny_run, OTHER_DATA).json["already_seen"] == {}
    assert RunFolder(tiny_run).read("metrics.json")["validation_already_seen"] == {"training": 24}
    assert "it trained on 24 of the questions" in mcrun("compare", tiny_run).out


def test_a_finetuned_and_calibrated_model_remembers_each_use(tiny_run, tmp_path):
    new = read_dataset(OTHER_DATA).examples
    first, second = as_lines(tmp_path / "a.jsonl", new[:40]), as_lines(tmp_path / "b.jsonl", new[40:60])
    mc_plugins.finetune(tiny_run, first, tmp_path / "run", overrides={"trainer.num_epochs": 1})
    mc_plugins.calibrate(tmp_path / "run", second)
    assert mc_plugins.evaluate(tmp_path / "run", testing.TINY_DATA)["already_seen"]["training"] == 24
    assert mc_plugins.evaluate(tmp_path / "run", second)["already_seen"] == {"calibration": 20}


def test_new_forms_under_old_questions_are_not_taken_for_training_data():
    old, new = (
        [Example(n, "What is the fee?", f"Fee: {n}") for n in numbers] for numbers in (range(50), range(50, 20_000))
    )
    assert already_seen([fingerprints(old, "training")], new) == {}


def test_builtin_knows_its_training_file(real_data):
    examples = read_dataset(real_data("train-v1.1.json.gz")).examples
    assert load_model("builtin").data.already_seen(examples) == {
        "training": 83_792 + 1,  # One held-out question has the same print as a Natural Question, by chance.
        "validation": 3_807,
        "calibration": 3_807,
    }


def test_runs_on_different_training_data_make_no_row(tmp_path, mcrun):
    examples = read_dataset(testing.TINY_DATA).examples
    for seed in (1, 2):
        changes = {"train_data_path": as_lines(tmp_path / "a.jsonl", examples[seed:]), "random_seed": seed}
        mc_plugins.train(quick_config(changes), tmp_path / "runs" / f"seed_{seed}")
    assert "differs in its training data" in mcrun("compare", tmp_path / "runs").error


def test_a_row_shows_what_its_own_architecture_scored(tiny_run, tmp_path, mcrun):
    run = RunFolder(shutil.copytree(tiny_run, tmp_path / "run"))
    unbeaten = {
        "best_epoch": None,
        "initial_validation_f1": 99.0,
        "initial_validation_exact_match": 9.0,
        "best_validation_f1": 99.0,
    }
    (run.path / "metrics.json").write_text(json.dumps(run.read("metrics.json") | unbeaten))
    table = mcrun("compare", run.path, "--format", "json").json
    assert table["rows"][0]["f1_mean"] == max(epoch.validation.f1 for epoch in run.epochs())
    assert "the model that it started from scored 99.00" in table["notes"][0]


def test_an_evaluation_of_earlier_weights_is_left_out(tiny_run, tmp_path, mcrun):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    mcrun("evaluate", run, OTHER_DATA, "--output-file", run / "evaluations" / "dev.json")
    assert "Scored on quickstart_dev.json" in mcrun("compare", run, "--evaluation", "dev").out
    mcrun("train", config_file(tmp_path), "-s", run, "--force")
    assert "nothing to compare" in mcrun("compare", run, "--evaluation", "dev").error


def test_a_report_names_each_runs_data_and_keeps_its_colour(tiny_run, tmp_path):
    for name, data in (
        ("a_blind", None),
        ("b_other", as_lines(tmp_path / "b.jsonl", read_dataset(OTHER_DATA).examples[:9])),
    ):
        mc_plugins.train(quick_config({"validation_data_path": data}), tmp_path / "runs" / name)
    page, figures = build_report([tmp_path / "runs", tiny_run], None, True, "cpu")
    assert "<td>b.jsonl</td>" in page
    assert "tiny.json <strong>(it trained on 24" in page
    as_lines(tmp_path / "b.jsonl", read_dataset(OTHER_DATA).examples[:8])
    assert "b.jsonl (changed since the run)" in build_report([tmp_path / "runs"], None, True, "cpu")[0]
    colours = set()
    for figure in figures.values():
        (legend,) = figure.legends
        handle = dict(zip((text.get_text() for text in legend.get_texts()), legend.legend_handles, strict=True))[
            "b_other, on b.jsonl"
        ]
        colours.add(
            matplotlib.colors.to_hex(handle.get_color() if hasattr(handle, "get_color") else handle.get_facecolor())
        )
    assert (len(figures), len(colours)) == (3, 1)


@pytest.mark.parametrize(("noise", "low", "high"), [(0, 0, 0), (100, 0.1, 1)])
def test_the_gates_measurement_sees_the_questions_term(tiny_run, noise, low, high):
    model = load_on_torch(tiny_run, device="cpu")
    torch.nn.init.normal_(model.predictor.network.model.passage_encoder.parts[1].gate.from_question.weight, std=noise)
    figures = measure_gate(model, read_dataset(testing.TINY_DATA).examples)
    assert low <= figures["change_with_the_question"]["mean"] <= high
    assert noise or figures["f1_lost"]["difference"] == 0
