import dataclasses
import shutil

import pytest
import torch
from samples import BRIDGE, learner_for, quick_config, write_lines

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive
from mc_plugins.config.jsonnet import load_config
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.runs.folder import RunFolder
from mc_plugins.sources.locations import BUILTIN_MODEL
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.finetuning import finetuning_config
from mc_plugins.training.splits import read_splits


def invoices(path):
    rows = [
        f'Which quux?,"Invoice {n} has zorp Q{n % 7}, blick B{n % 5} and wug W{n % 3}.",B{n % 5}' for n in range(60)
    ]
    return write_lines(path, ["question,context,answer", *rows])


def test_finetuning_learns_new_words_and_leaves_the_model(tiny_run, tmp_path, mcrun):
    before = {path: path.read_bytes() for path in tiny_run.rglob("*") if path.is_file()}
    faster = "{trainer: {'optimizer.lr': 0.03, precision: 'fp32', pull_to_initial: 0}}"
    result = mcrun("finetune", tiny_run, invoices(tmp_path / "a.csv"), "-s", tmp_path / "run", "-o", faster)
    assert result.json["initial_validation_f1"] < 60 < 99 < result.json["best_validation_f1"]
    assert "too few questions to measure the gain" in result.err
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


def test_the_headline_is_from_questions_that_chose_nothing(builtin, tmp_path, mcrun):
    """The model that it starts from marks every span as found, so that it has something to learn."""
    start = tmp_path / "start.tar.gz"
    decoding = dataclasses.replace(builtin.predictor.decoding, found_threshold=None)
    Archive.read(BUILTIN_MODEL).with_decoding(decoding).write(start)

    def record(n):
        said = {"context": f"Mill {n} opened in {1700 + n}.", "answers": [str(1700 + n)]}
        return {"question": f"When did mill {n} open?"} | (
            said if n % 4 else {"context": f"Mill {n} fell.", "answers": []}
        )

    data, run = write_lines(tmp_path / "a.jsonl", map(record, range(160))), tmp_path / "run"
    result = mcrun("finetune", start, data, "-s", run, "-o", "{'trainer.num_epochs': 1}", "--device", "cpu")
    test, splits = result.json["test"], read_splits(Experiment.from_config(RunFolder(run).read("config.json")))
    examples = splits.train + splits.validation + splits.test
    assert len({each.context for each in examples}) == len(examples) == 160
    held = write_lines(tmp_path / "test.jsonl", [record(each.id - 1) for each in splits.test])
    after, before = (mc_plugins.evaluate(model, held, device="cpu") for model in (run, start))
    assert (test["total"], test["f1"], after["already_seen"]) == (32, after["f1"], {})
    assert test["initial_f1"] == pytest.approx(before["f1"])
    assert test["always_abstaining_f1"] == 100 * after["unanswerable"]["total"] / 32
    low, high = test["f1_interval"]
    assert low + 5 < test["f1"] <= high
    assert f"F1 on 32 test questions: {before['f1']:.1f} before, {after['f1']:.1f} after" in result.err
    assert "for always abstaining" in result.err


def test_the_pull_moves_each_weight_back_toward_its_start():
    config = quick_config({"trainer.learning_rate_scheduler": "constant"})
    (free, samples), (pulled, _) = (learner_for(load_config(config, {"trainer.pull_to_initial": x})) for x in (0, 0.25))
    start = [parameter.detach().clone() for parameter in free.model.parameters()]
    for learner in (free, pulled):
        learner.step_on_samples(samples[:4], 0, 1)
    expected = [first + 0.75 * (moved - first) for first, moved in zip(start, free.model.parameters(), strict=True)]
    torch.testing.assert_close(list(pulled.model.parameters()), expected)


def test_finetuning_on_forms_keeps_most_of_what_builtin_knew(real_data, tmp_path):
    from benchmarks.forgetting import write_forms
    from benchmarks.harness import write_squad

    dev = write_squad(tmp_path / "dev.json", read_dataset(real_data("dev-v1.1.json.gz")).examples[::20])
    mc_plugins.finetune("builtin", write_forms(tmp_path / "a.csv", 0), tmp_path / "run", device="cpu")
    assert mc_plugins.evaluate(tmp_path / "run", dev)["f1"] > mc_plugins.evaluate("builtin", dev)["f1"] - 2
    new = write_forms(tmp_path / "b.csv", 1)
    assert mc_plugins.evaluate(tmp_path / "run", new)["f1"] > mc_plugins.evaluate("builtin", new)["f1"] + 15


@pytest.mark.parametrize(("questions", "patience"), [(150, None), (2000, 3)])
def test_only_many_questions_can_stop_a_finetuning_early(tiny_run, tmp_path, questions, patience):
    config = finetuning_config(str(tiny_run), str(mills(tmp_path / "a.jsonl", range(questions))), [])
    assert config["trainer"]["patience"] == patience


def test_a_resumed_finetuning_keeps_the_config_that_it_began_with(tiny_run, tmp_path):
    arguments = tiny_run, testing.TINY_DATA, tmp_path
    mc_plugins.finetune(*arguments, overrides={"trainer": {"num_epochs": 1, "pull_to_initial": 0}})
    assert mc_plugins.finetune(*arguments, overrides={"trainer.num_epochs": 2}, recover=True)["training_epochs"] == 2


def mills(path, numbers, copies=1):
    endings = [f" Signed by clerk {copy}." for copy in range(copies)]
    texts = [(n, f"Mill {n} opened in {1700 + n} with {3 * n} hands and {7 * n} looms.") for n in numbers]
    records = [
        {"question": f"When did {n} open?", "context": t + e, "answer": str(1700 + n)}
        for n, t in texts
        for e in endings
    ]
    return write_lines(path, records)


def test_copies_and_questions_that_the_model_has_met_give_no_headline(tiny_run, tmp_path):
    once, data = {"trainer.num_epochs": 1}, mills(tmp_path / "a.jsonl", range(160))
    copied = mc_plugins.finetune(
        tiny_run, mills(tmp_path / "b.jsonl", range(25), 7), tmp_path / "copied", overrides=once
    )
    assert (copied["test"]["total"], "f1_interval" in copied["test"]) == (35, False)
    everything = {"holdout": None, "test_holdout": None}
    mc_plugins.finetune(tiny_run, data, tmp_path / "first", overrides=[once, everything])
    assert "test" not in mc_plugins.finetune(tmp_path / "first", data, tmp_path / "again", overrides=once)


def test_one_document_can_be_finetuned_on(tiny_run, tmp_path):
    data = write_lines(
        tmp_path / "a.jsonl", [{"question": f"{word}?", "context": BRIDGE, "answer": word} for word in BRIDGE.split()]
    )
    assert mc_plugins.finetune(tiny_run, data, tmp_path / "run")["initial_validation_total"] == 3


@pytest.mark.parametrize(("answer", "respects"), [("Ada Lin", True), ("Ada Lin\nRent: $900", False)])
def test_answers_across_fields_turn_respect_layout_off(tmp_path, answer, respects):
    record = {"question": "Who rents it?", "context": "Tenant: Ada Lin\nRent: $900\nFloor: 2", "answer": answer}
    config = finetuning_config("builtin", str(write_lines(tmp_path / "a.jsonl", [record])), [])
    assert config["decoding"]["respect_layout"] == respects


def test_the_score_before_counts_what_the_model_did_not_find_as_no_answer(tmp_path):
    records = [
        {"question": "Who won the cup?", "context": f"{BRIDGE} Pier {n} is old.", "answers": []} for n in range(4)
    ]
    asked = write_lines(tmp_path / "asked.jsonl", records)
    data = write_lines(tmp_path / "a.jsonl", [{"question": "When?", "context": BRIDGE, "answer": "1932"}, *records])
    overrides = {"validation_data_path": asked, "trainer.num_epochs": 1}
    assert mc_plugins.evaluate("builtin", asked)["f1"] == 0
    assert mc_plugins.finetune("builtin", data, tmp_path / "run", overrides=overrides)["initial_validation_f1"] == 100
