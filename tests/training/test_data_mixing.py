from collections import Counter

import pytest
from samples import quick_config, write_lines

import mc_plugins
from mc_plugins import Answer, Example
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.tokenizers import RegexTokenizer
from mc_plugins.testing.tiny import prepared_for
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.samples import NO_ANSWER
from mc_plugins.training.settings import TrainingFilter
from mc_plugins.training.splits import read_splits
from mc_plugins.training.training_set import TrainingSet


def prose(number):
    return " ".join(f"w{number}x{each}" for each in range(20))


def records(name, numbers, passage=prose):
    return [{"id": name, "question": f"{name} {n}?", "context": passage(n), "answer": f"w{n}x3"} for n in numbers]


@pytest.mark.parametrize("loss", ["span", "shared_softmax"])
def test_an_epoch_sees_each_file_by_its_weight_with_a_new_share_each_time(loss, tmp_path):
    weights = {"a": 1, "b": 2.5, "c": 0.25}
    files = [{"path": write_lines(tmp_path / n, records(n, range(20))), "weight": w} for n, w in weights.items()]
    training = prepared_for(quick_config({"train_data_path": files, "trainer.loss": loss})).training
    seen = []
    for epoch in (0, 1):
        samples = [sample for batch in training.batches(8, 0, epoch) for sample in training.pick(batch)]
        seen.append(Counter(sample.example.question for sample in samples if sample.start >= 0))
        by_file = {name: sorted(n for question, n in seen[-1].items() if question[0] == name) for name in weights}
        assert by_file == {"a": [1] * 20, "b": [2] * 10 + [3] * 10, "c": [1] * 5}
    assert len(training) == 75
    assert seen[0] != seen[1]


@pytest.mark.parametrize("key", ["holdout", "test_holdout"])
def test_a_holdout_stays_out_of_every_file_that_shares_its_passages(key, tmp_path):
    first = write_lines(tmp_path / "first", records("first", range(20)))
    same = write_lines(tmp_path / "same", records("same", range(20)))
    edited = write_lines(tmp_path / "edited", records("edited", range(30), lambda n: f"Well. {prose(n)} And more."))
    changes = {"train_data_path": [first, same, edited], "validation_data_path": None, key: {"fraction": 0.2}}
    splits = read_splits(Experiment.from_config(quick_config(changes)))
    held = splits.validation + splits.test
    assert Counter(each.id for each in held) == {"first": 4}
    assert Counter(each.id for each in splits.train) == {"first": 16, "same": 16, "edited": 26}
    assert {each.answers[0].text for each in held}.isdisjoint(each.answers[0].text for each in splits.train)


def test_a_run_on_several_files_is_evaluated_compared_and_reported(tmp_path, mcrun):
    other = write_lines(tmp_path / "other.csv", ["Frage,Text,Antwort", "Wo?,In der Mühle.,Mühle"])
    reader = {"columns": {"question": "Frage", "context": "Text", "answer": "Antwort"}}
    files = ["bundled://tiny.json", {"path": other, "dataset_reader": reader}]
    changes = {"train_data_path": files, "validation_data_path": None, "holdout": {"fraction": 0.3}}
    metrics = mc_plugins.train(quick_config(changes), tmp_path / "run", device="cpu")
    assert mc_plugins.evaluate(tmp_path / "run", files[0], holdout=True)["f1"] == metrics["best_validation_f1"]
    assert "the holdout of tiny.json" in mcrun("compare", tmp_path / "run").out
    assert mcrun("report", tmp_path / "run", "--output-file", tmp_path / "report.html").status == 0
    assert "is also an input" in mcrun("report", tmp_path / "run", "--output-file", other).error


def test_a_form_is_no_negative_for_a_question_that_it_answers_too():
    forms = [Example(rent, "What is the rent?", f"Rent: {rent}", (Answer(rent, 6),)) for rent in ("900", "750")]
    other = Example("mill", "Who built the mill?", "Agnes built the mill.", (Answer("Agnes", 0),))
    featurizer = WordFeaturizer(RegexTokenizer())
    training = TrainingSet([*forms, other], featurizer, TrainingFilter(), negatives=10)
    drawn = [sample for batch in training.batches(100, 0, 0) for sample in training.pick(batch)]
    negatives = [sample.example for sample in drawn if sample.start == NO_ANSWER]
    assert {each.context for each in negatives if each.question == "What is the rent?"} == {other.context}
