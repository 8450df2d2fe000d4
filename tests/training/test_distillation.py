import json
import shutil

import pytest
from samples import config_file, quick_config, tiny_bert, write_lines

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive
from mc_plugins.inference import teaching
from mc_plugins.runs.folder import RunFolder

ONCE = "-o", "{'trainer.num_epochs': 1}"
ANSWERS = "teacher_answers.jsonl"


def mills(path, numbers, labelled=False):
    # The soft hyphen and the ligature make the offsets of the normal form differ from those of the text.
    texts = {n: f"The ﬁne old mi\u00adll of {n} hands opened in {1700 + n}, and it burned down." for n in numbers}
    records = [{"question": "When did the mill open?", "context": text} for text in texts.values()]
    return write_lines(
        path, [r | {"answer": str(1700 + n)} if labelled else r for n, r in zip(texts, records, strict=True)]
    )


def test_a_student_learns_from_questions_alone_what_its_teacher_answers(tmp_path, mcrun):
    changes = {"validation_data_path": None, "holdout": {"fraction": 0.2}, "trainer.num_epochs": 8}
    student, data = config_file(tmp_path, changes), mills(tmp_path / "questions.jsonl", range(10, 50))
    result = mcrun("distill", "builtin", student, data, "-s", tmp_path / "run", "--device", "cpu")
    assert result.json["best_validation_f1"] == 100
    assert "agreement with the teacher, not accuracy" in result.err
    assert (
        mc_plugins.evaluate(tmp_path / "run", mills(tmp_path / "new.jsonl", range(60, 80), labelled=True))["f1"] == 100
    )
    assert Archive.read(tmp_path / "run" / "model.tar.gz").spec["decoding"]["calibration"] == {
        "slope": 1,
        "intercept": 0,
    }
    assert "a teacher's answers to the holdout" in mcrun("compare", tmp_path / "run").out
    assert "mill" not in (tmp_path / "run" / ANSWERS).read_text()
    first = json.loads((tmp_path / "run" / ANSWERS).read_text().splitlines()[1])
    context = json.loads(data.read_text().splitlines()[0])["context"]
    assert context[first["starts"][0][0] : first["ends"][0][0]] == context[slice(*first["answer"])] == "1710"


@pytest.mark.parametrize("taught", ["by a transformer", "to a transformer", "by an ensemble"])
def test_any_model_teaches_any_student(taught, tiny_run, tmp_path, mcrun):
    teacher, student = f"hf://{tiny_bert(tmp_path / 'bert')}", tiny_run
    if taught == "to a transformer":
        teacher, student = student, teacher
    if taught == "by an ensemble":
        teacher = mc_plugins.ensemble([teacher, tiny_run], tmp_path / "both.tar.gz")["model"]
    assert mcrun("distill", teacher, student, testing.TINY_DATA, "-s", tmp_path / "run", *ONCE).json["finished"]
    (epoch,) = RunFolder(tmp_path / "run").epochs()
    mixed = 0.8 * epoch.loss_metrics["teacher"] + 0.2 * epoch.loss_metrics["span"]
    assert epoch.training_loss == pytest.approx(mixed, rel=1e-4)
    assert not RunFolder(tmp_path / "run").record().validates_on_teacher


def test_the_teacher_goes_on_where_it_was_killed_and_then_is_not_run_again(tiny_run, tmp_path, monkeypatch, mcrun):
    asked, real = [], teaching._answers
    monkeypatch.setattr(teaching, "_answers", lambda model, examples: asked.extend(examples) or real(model, examples))
    command = "distill", tiny_run, config_file(tmp_path), testing.TINY_DATA, *ONCE
    mcrun(*command, "-s", tmp_path / "whole")
    whole = (tmp_path / "whole" / ANSWERS).read_text().splitlines(keepends=True)
    (tmp_path / "killed").mkdir()
    (tmp_path / "killed" / ANSWERS).write_text("".join(whole[:11]) + whole[11][:20])
    assert mcrun(*command, "-s", tmp_path / "killed").json["finished"]
    assert len(asked) == 24 + 14
    resumed = (tmp_path / "killed" / ANSWERS).read_text().splitlines()
    assert [json.loads(line).get("answer") for line in resumed] == [json.loads(line).get("answer") for line in whole]
    for options in (["--force"], ["--recover"]):
        assert mcrun(*command, "-s", tmp_path / "whole", *options).json["finished"]
    assert mcrun(*command, "-s", tmp_path / "other", "--teacher-answers", tmp_path / "whole" / ANSWERS).json["finished"]
    assert len(asked) == 24 + 14


def test_answers_for_other_data_or_of_another_teacher_are_refused_and_left(tiny_run, tmp_path, mcrun):
    student, kept = config_file(tmp_path), tmp_path / "kept.jsonl"
    mcrun("distill", tiny_run, student, testing.TINY_DATA, "-s", tmp_path / "a", "--teacher-answers", kept, *ONCE)
    before, other, notes = kept.read_bytes(), mills(tmp_path / "other.jsonl", range(24)), tmp_path / "notes.txt"
    notes.write_text("mine\n")
    for teacher, data, file, message in (
        (tiny_run, other, kept, "for other data"),
        ("builtin", testing.TINY_DATA, kept, "of another teacher"),
        (tiny_run, other, notes, "not a file of a teacher's answers"),
    ):
        command = "distill", teacher, student, data, "-s", tmp_path / "b", "--teacher-answers", file, "--force"
        assert message in mcrun(*command).error
    by_config = quick_config({"train_data_path": [{"path": other, "teacher_answers": kept}]})
    with pytest.raises(mc_plugins.McError, match="for other data"):
        mc_plugins.train(by_config, tmp_path / "b")
    assert (kept.read_bytes(), notes.read_text(), (tmp_path / "b").exists()) == (before, "mine\n", False)


def test_mistakes_are_found_before_the_teacher_starts(tiny_run, tmp_path, mcrun):
    run, data = shutil.copytree(tiny_run, tmp_path / "run"), testing.TINY_DATA
    assert (
        "num_epoch" in mcrun("distill", "builtin", tiny_run, data, "-s", tmp_path / "a", "-o", "{num_epoch: 1}").error
    )
    assert "neither a model nor a config" in mcrun("distill", "builtin", "fsat", data, "-s", tmp_path / "a").error
    assert "holds a run" in mcrun("distill", "builtin", tiny_run, data, "-s", run).error
    assert "holds the teacher" in mcrun("distill", run, tiny_run, data, "-s", run, "--force").error
    assert list(tmp_path.rglob(ANSWERS)) == []


def test_a_table_whose_answer_column_is_empty_is_unlabelled_and_not_unanswerable(tiny_run, tmp_path, mcrun):
    rows = [f"When?,Mill {n} opened in {1700 + n}.," for n in range(20)]
    data = write_lines(tmp_path / "a.csv", ["question,context,answer", *rows])
    assert mcrun("distill", "builtin", tiny_run, data, "-s", tmp_path / "run", *ONCE).json["finished"]
    assert RunFolder(tmp_path / "run").spec()["decoding"]["no_answer"] is False
    assert RunFolder(tmp_path / "run").record().validates_on_teacher
