import shutil

from samples import BRIDGE, write_lines

import mc_plugins
from mc_plugins import testing


def invoices(path):
    rows = [
        f'Which quux?,"Invoice {n} has zorp Q{n % 7}, blick B{n % 5} and wug W{n % 3}.",B{n % 5}' for n in range(60)
    ]
    return write_lines(path, ["question,context,answer", *rows])


def test_finetuning_learns_new_words_and_leaves_the_model(tiny_run, tmp_path, mcrun):
    before = {path: path.read_bytes() for path in tiny_run.rglob("*") if path.is_file()}
    faster = "{'trainer.optimizer.lr': 0.03, 'trainer.precision': 'fp32'}"
    result = mcrun("finetune", tiny_run, invoices(tmp_path / "a.csv"), "-s", tmp_path / "run", "-o", faster)
    assert result.json["initial_validation_f1"] < 60 < 99 < result.json["best_validation_f1"]
    assert "before, 100.00 after" in result.err
    old, new = (mc_plugins.load(run).predictor.featurizer.vocabulary.words for run in (tiny_run, tmp_path / "run"))
    assert old.items() < new.items()
    assert "blick" in new
    assert {path: path.read_bytes() for path in tiny_run.rglob("*") if path.is_file()} == before


def test_the_starting_weights_stay_if_nothing_beats_them(builtin, tmp_path, mcrun):
    ruin = {"trainer": {"num_epochs": 1, "optimizer": {"type": "sgd", "lr": 30}}}
    metrics = mc_plugins.finetune("builtin", testing.TINY_DATA, tmp_path, overrides=ruin, device="cpu")
    assert (metrics["best_epoch"], metrics["best_validation_f1"]) == (None, metrics["initial_validation_f1"])
    assert mc_plugins.load(tmp_path, device="cpu").answers("When?", BRIDGE) == builtin.answers("When?", BRIDGE)
    assert mcrun("report", tmp_path, "--curves-only", "--output-file", tmp_path / "r.html").status == 0
    scores = "<td>{initial_validation_exact_match:.2f}</td><td>{initial_validation_f1:.2f}</td>".format_map(metrics)
    assert scores in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_model_cannot_be_finetuned_over_itself(tiny_run, mcrun):
    assert "holds the model to start from" in mcrun("finetune", tiny_run, testing.TINY_DATA, "-s", tiny_run, "-f").error


def test_calibrate_stores_its_fit_and_changes_no_answer(tiny_run, tmp_path, mcrun):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    assert "was trained on" in mcrun("calibrate", run, testing.TINY_DATA).error
    assert "pass --output" in mcrun("calibrate", "builtin", testing.TINY_DATA).error
    result = mcrun("calibrate", run, "bundled://quickstart_dev.json").json
    after = mc_plugins.evaluate(run, "bundled://quickstart_dev.json")
    assert after["calibration_error"] == result["after"] != result["before"]
    assert after["f1"] == mc_plugins.evaluate(tiny_run, "bundled://quickstart_dev.json")["f1"]
