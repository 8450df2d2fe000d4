import json

import numpy as np
import pytest
import torch
from samples import BRIDGE, config_file, gradient, learner_for, quick_config, write_lines
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import mc_plugins
from mc_plugins import Answer, Example, testing
from mc_plugins.backends.hardware import has_native_bf16
from mc_plugins.config import build
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.tokenizers import RegexTokenizer
from mc_plugins.training.optimizers.averaging import WeightAverage
from mc_plugins.training.schedules import Schedule
from mc_plugins.training.settings import TrainingFilter
from mc_plugins.training.training_set import TrainingSet


def epoch_of(training):
    (batch,) = training.batches(99, 0, 0)
    return training.pick(batch)


def test_a_run_folder_holds_what_the_contract_says(tiny_run):
    names = {path.name for path in tiny_run.iterdir()}
    assert names > {
        "config.json",
        "metrics.json",
        "metrics_epoch_0.json",
        "metrics_epoch_1.json",
        "out.log",
        "model.tar.gz",
    }
    assert sum(name.startswith("checkpoint_") for name in names) == 2
    last = json.loads((tiny_run / "metrics_epoch_1.json").read_text())
    assert last.keys() > {"training_loss", "training_examples_per_second", "validation_exact_match", "training_f1"}
    events = EventAccumulator(str(tiny_run / "tensorboard")).Reload().Scalars("epoch/validation_f1")
    assert [(event.step, event.value) for event in events][1] == (6, pytest.approx(last["validation_f1"]))


def test_pieces_and_accumulation_give_the_gradient_of_the_whole_batch():
    gradients = []
    for changes in ({}, {"data_loader.max_tokens": 100}, {"trainer.num_gradient_accumulation_steps": 3}):
        learner, samples = learner_for(quick_config(changes, dropout=False))
        learner.step_on_samples(samples[:9], 0, 1)
        gradients.append(gradient(learner))
    torch.testing.assert_close(gradients[1:], [gradients[0]] * 2, atol=1e-6, rtol=1e-4)


def test_clipping_bounds_the_norm():
    learner, samples = learner_for(quick_config({"trainer.grad_norm": 0.001}))
    learner.step_on_samples(samples[:8], 0, 1)
    assert gradient(learner).norm().item() == pytest.approx(0.001, rel=1e-3)


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("name", ["gated_dmn", "dmn_seq2seq", "fast"])
def test_half_precision_steps_are_finite_on_short_and_long_passages(name, precision, tmp_path):
    records = [
        {"question": "Where?", "context": context, "answer": "mill"} for context in ("mill", "the old mill " * 100)
    ]
    data = write_lines(tmp_path / "a.jsonl", records)
    changes = {"train_data_path": data, "validation_data_path": data, "holdout": None, "featurizer.tokenizer": "regex"}
    learner, samples = learner_for(testing.tiny_config(name, changes), precision)
    for step, batch in enumerate((samples[:1], samples[1:], samples)):
        assert learner.step_on_samples(batch, step, 3).isfinite()
    assert learner.is_finite()
    assert gradient(learner).any()


@pytest.mark.parametrize(
    ("flags", "native"), [("avx2 avx512f", False), ("avx512f avx512_bf16", True), ("amx_bf16", True)]
)
def test_bf16_is_chosen_only_where_it_is_native(flags, native):
    assert has_native_bf16(f"flags : fpu {flags}") == native


def test_the_average_warms_up_and_gives_the_weights_back():
    weight = torch.zeros(1)
    average, expected = WeightAverage([weight], 0.2), 0.0
    for step, decay in enumerate([1 / 10, 2 / 11, 0.2, 0.2]):
        weight.data = weight + 1  # New storage, as when cuDNN flattens a layer.
        average.update(step)
        expected = decay * expected + (1 - decay) * (step + 1)
    with average.applied():
        assert weight.item() == pytest.approx(expected)
    assert weight.item() == 4


def test_the_schedule_reaches_the_optimizer():
    assert [build(Schedule, {"type": "linear", "warmup": 0.2}).factor(n, 5) for n in range(5)] == [
        0.5,
        1,
        0.75,
        0.5,
        0.25,
    ]
    learner, samples = learner_for(quick_config({"trainer.learning_rate_scheduler": "linear"}))
    learner.step_on_samples(samples[:2], 3, 4)
    assert learner.learning_rate == pytest.approx(0.02 / 4)


def test_early_stopping_keeps_the_first_best_epoch(tmp_path):
    still = {"num_epochs": 9, "patience": 2, "optimizer": {"type": "sgd", "lr": 1e-30}}
    metrics = mc_plugins.train(quick_config({"trainer": still}), tmp_path)
    assert (metrics["finished"], metrics["training_epochs"], metrics["best_epoch"]) == (True, 3, 0)


def test_validation_data_does_not_touch_the_weights(tmp_path):
    other = write_lines(
        tmp_path / "dev.jsonl", [{"question": "What swims?", "context": "An otter swims.", "answer": "otter"}]
    )
    for name, path in (("a", testing.TINY_DATA), ("b", other)):
        mc_plugins.train(quick_config({"validation_data_path": path, "trainer.num_epochs": 1}), tmp_path / name)
    assert mc_plugins.load(tmp_path / "a").answers("?", "An otter.") == mc_plugins.load(tmp_path / "b").answers(
        "?", "An otter."
    )


def test_what_cannot_be_trained_on_is_counted_and_still_scored(mcrun, tmp_path):
    good = {"question": "When?", "context": BRIDGE, "answer": "1932"}
    odd = [
        {"id": "lost", "answer": "Bergen"},
        {"answer": []},
        {"question": "why " * 31},
        {"context": "a " * 400 + "1932"},
    ]
    data = write_lines(
        tmp_path / "a.jsonl", [good, *(good | each for each in odd), good | {"context": None, "answer": "x"}]
    )
    config = config_file(tmp_path, {"train_data_path": data, "validation_data_path": data, "trainer.num_epochs": 1})
    result = mcrun("train", config, "-s", tmp_path / "run")
    for notice in (
        "not trained on: line 2",
        "1 with no answer",
        "1 with a question of over 30",
        "ends past token 400",
        "line 6",
    ):
        assert notice in result.err
        assert notice in (tmp_path / "run" / "out.log").read_text()
    assert json.loads((tmp_path / "run" / "metrics_epoch_0.json").read_text())["validation_total"] == 6


def test_long_passages_train_on_the_windows_that_hold_the_answer():
    context = "a " * 13 + "the mill" + " a" * 15
    examples = [Example(1, "Where?", context, (Answer("the mill", 26),))]
    featurizer = WordFeaturizer(RegexTokenizer(), window_tokens=10, overlap_tokens=5)
    with_answer, with_negatives = (epoch_of(TrainingSet(examples, featurizer, TrainingFilter(), n)) for n in (None, 9))
    assert sorted((s.window.first, s.start, s.end) for s in with_answer) == [(5, 8, 9), (10, 3, 4)]
    assert sorted(s.window.first for s in with_negatives if s.start == -1) == [0, 15, 20]


def test_a_negative_passage_never_holds_the_answer():
    texts = ["The mill opened in 1932.", "The mill burned in 1932.", "The mill closed in 1950."]
    examples = [
        Example(n, f"When did the mill {text.split()[2]}?", text, (Answer(text[-5:-1], 19),), "mill")
        for n, text in enumerate(texts)
    ]
    featurizer = WordFeaturizer(RegexTokenizer())
    batch = epoch_of(TrainingSet(examples, featurizer, TrainingFilter(), 9))
    passages = [
        next(t for t in texts if np.array_equal(featurizer.encode(t).ids, s.window.ids)) for s in batch if s.start == -1
    ]
    assert sorted(passages) == sorted([texts[2], texts[2], texts[0], texts[1]])


def test_a_model_learns_to_abstain_and_stores_its_threshold(tmp_path):
    def record(n):
        answerable = {"context": f"The mill opened in {1900 + n}.", "answers": [str(1900 + n)]}
        return {"question": "When?"} | (
            answerable if n % 2 else {"context": f"The mill is old {'and old ' * (n % 5)}.", "answers": []}
        )

    data = write_lines(tmp_path / "a.jsonl", map(record, range(40)))
    changes = {
        "train_data_path": data,
        "validation_data_path": data,
        "decoding.no_answer": True,
        "data_loader.negatives": 0,
        "trainer": {"num_epochs": 12, "optimizer.lr": 0.05},
    }
    mc_plugins.train(quick_config(changes), tmp_path / "run")
    scores = mc_plugins.evaluate(tmp_path / "run", data)
    assert (scores["answerable"]["f1"], scores["unanswerable"]["f1"]) == (100, 100)
    assert mc_plugins.load(tmp_path / "run").answer("When?", "The mill is old.").start is None
