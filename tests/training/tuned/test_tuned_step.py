"""The tuned step against the plain one: with emulated graphs on a CPU, and with real ones where there is a card."""

import dataclasses
import json
import os
import random
import signal

import pytest
import torch
from emulated_graphs import EmulatedRecorder, NoWaits, emulate_graphs
from samples import config_file, gradient, learner_for, quick_config, tiny_bert, without_dropout

import mc_plugins
from benchmarks.run_outcome import outcome
from mc_plugins import testing
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.inference.teaching import teach
from mc_plugins.nn import Seq2SeqEncoder
from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.writer import Writer
from mc_plugins.training import trainer
from mc_plugins.training.tuned import graphs
from mc_plugins.training.tuned.feeding import Feeder

TUNED = {"trainer.compile": True}
MODELS = ["gated_dmn", "dmn_seq2seq", "fast", "papers/dmn_table3/initial_passes1", "drqa"]


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    if request.param == "cpu":
        emulate_graphs(monkeypatch)
    elif not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    else:  # Rounding to ten bits would hide a small fault.
        monkeypatch.setattr(torch.backends.cudnn.rnn, "fp32_precision", "ieee")
    return request.param


def exact_config(name, folder, overrides=None):
    """Without dropout, whose masks depend on the shape, and with plain SGD, which does not magnify rounding."""
    changes = {"trainer.optimizer": {"type": "sgd", "lr": 0.05}}
    if name.startswith("transformer"):
        changes["featurizer.model_name"] = tiny_bert(folder / "bert")
    else:
        changes["featurizer.tokenizer"] = "regex"
    return without_dropout(testing.tiny_config(name, changes | (overrides or {})))


@pytest.mark.parametrize("name", [*MODELS, "transformer", "transformer_gated_dmn"])
def test_padding_leaves_loss_and_gradients_as_they_were(name, tmp_path):
    (plain, samples), (padded, _) = (learner_for(exact_config(name, tmp_path)) for _ in range(2))
    padded.collator = dataclasses.replace(padded.collator, padded=True)
    samples = sorted(samples, key=lambda sample: len(sample.window))[:5]
    shapes = [each.collator.pieces(samples)[0]["question_mask"].shape for each in (plain, padded)]
    assert all(small < large for small, large in zip(*shapes, strict=True))
    torch.testing.assert_close(padded.step_on_samples(samples, 0, 1), plain.step_on_samples(samples, 0, 1))
    torch.testing.assert_close(gradient(padded), gradient(plain), atol=1e-6, rtol=1e-4)


@pytest.mark.parametrize("overrides", [{}, {"data_loader.max_tokens": 100}], ids=["whole", "in pieces"])
@pytest.mark.parametrize("name", MODELS)
def test_replayed_steps_match_plain_ones(device, name, overrides, tmp_path):
    config = exact_config(name, tmp_path, overrides | {"trainer.learning_rate_scheduler": "linear"})
    (plain, samples), (tuned, _) = (learner_for(config, device=device) for _ in range(2))
    tuned.tune(samples)
    rng = random.Random(0)
    for number in range(8):
        batch = rng.sample(samples, 8 - number % 3)
        torch.testing.assert_close(
            tuned.step_on_samples(batch, number, 8), plain.step_on_samples(batch, number, 8), atol=1e-4, rtol=1e-4
        )
    assert len(tuned.graphs) > 0
    torch.testing.assert_close(tuned.state(), plain.state(), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(
    "loss",
    [{"type": "span", "label_smoothing": 0.1}, "marginal", "shared_softmax", "confidence_penalty", "soft_targets"],
)
def test_registered_losses_and_their_metrics_are_replayed(device, loss, tiny_run, tmp_path):
    teach(str(tiny_run), read_dataset(testing.TINY_DATA).examples, tmp_path / "taught", "cpu", replace=False)
    data = [{"path": testing.TINY_DATA, "teacher_answers": tmp_path / "taught"}]
    config = exact_config("gated_bidaf", tmp_path, {"trainer.loss": loss, "train_data_path": data})
    (plain, samples), (tuned, _) = (learner_for(config, device=device) for _ in range(2))
    tuned.tune(samples)
    for number in range(4):
        losses = [each.step_on_samples(samples[number : number + 7], number, 4) for each in (tuned, plain)]
        torch.testing.assert_close(*losses, atol=1e-4, rtol=1e-4)
    assert len(tuned.graphs) > 0
    assert tuned.take_metric_sums() == pytest.approx(plain.take_metric_sums(), rel=1e-4)


def test_a_replay_draws_the_dropout_of_its_own_step(device):
    learner, samples = learner_for(quick_config({"trainer.optimizer": {"type": "sgd", "lr": 1e-30}}), device=device)
    learner.tune(samples)
    losses = [learner.step_on_samples(samples[:8], number, 9).item() for number in (0, 1, 2, 0, 1)]
    assert len(set(losses[:3])) == 3
    assert losses[3:] == pytest.approx(losses[:2], rel=1e-6)


def test_a_tuned_run_scores_as_a_plain_one_and_as_its_archive(device, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "spare_helpers", lambda: 2)
    config = exact_config("gated_bidaf", tmp_path, {"trainer.num_epochs": 3})
    mc_plugins.train(config, tmp_path / "plain", overrides={"trainer.compile": False}, device=device)
    metrics = mc_plugins.train(config, tmp_path / "tuned", overrides=TUNED, device=device)
    plain, tuned = RunFolder(tmp_path / "plain"), RunFolder(tmp_path / "tuned")
    assert [run.read("run.json")["setup"]["step"] for run in (plain, tuned)] == ["plain", "tuned"]
    for expected, got in zip(plain.epochs(), tuned.epochs(), strict=True):
        for key in ("training_loss", "validation_f1", "training_f1"):
            assert got.to_json()[key] == pytest.approx(expected.to_json()[key], rel=1e-4)
    assert mc_plugins.evaluate(tuned.path, testing.TINY_DATA, device=device)["f1"] == metrics["best_validation_f1"]


def test_a_tuned_run_in_short_slots_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    emulate_graphs(monkeypatch)
    mc_plugins.train(quick_config(TUNED), tmp_path / "whole", device="cpu")
    while not mc_plugins.train(quick_config(TUNED), tmp_path / "slots", device="cpu", max_minutes=0)["finished"]:
        pass
    assert outcome(tmp_path / "slots") == outcome(tmp_path / "whole")


@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
@pytest.mark.parametrize("optimizer", ["adam", "sgd", "muon"])
def test_a_step_never_waits_for_the_device(device, optimizer, precision):
    if device == "cpu" and precision != "fp32":
        torch.backends.mkldnn.enabled = True  # Half precision needs it, and nothing is recorded here.
    config = quick_config({"trainer": {"optimizer": {"type": optimizer, "lr": 0.01}, "grad_norm": 5}})
    learner, samples = learner_for(config, precision, device)
    if device == "cuda":
        learner.tune(samples)
        assert learner.is_tuned
    for number in range(3):
        learner.step_on_samples(samples[:8], number, 4)
    with graphs.Recorder().forbidding_waits() if device == "cuda" else NoWaits():
        loss = learner.step_on_samples(samples[:8], 3, 4)
    assert loss.isfinite()


class Odd(Seq2SeqEncoder):
    def __init__(self, input_dim: int, habit: str):
        super().__init__(input_dim)
        self.habit = habit
        self.passes = 0
        self.lstm = torch.nn.LSTM(input_dim, input_dim, batch_first=True)

    def forward(self, x, mask, query):
        if self.habit == "reads":
            return x * (mask.sum().item() > 0)
        if self.habit == "draws":
            return x * (random.random() if self.training else 1)
        if self.habit == "leaks":
            return x + 50 * x.sum(1, keepdim=True)
        if self.habit == "counts":
            self.passes += 1
        if self.habit == "flattens":
            self.lstm.flatten_parameters()
        return self.lstm(x.float())[0]


@pytest.mark.parametrize(
    ("habit", "reason"),
    [
        ("reads", "Odd (model.question_encoder.parts.0) waits for the card"),
        ("draws", "a part draws random numbers on the host"),
        ("leaks", "padding changes the model's scores"),
        ("counts", "model.question_encoder.parts.0.passes is set anew in each pass"),
        ("flattens", "lstm.weight_ih_l0 moves in memory"),
        ("none", None),
    ],
)
def test_a_plugin_is_captured_or_gets_the_plain_step_with_the_reason(
    device, habit, reason, tmp_path, monkeypatch, mcrun
):
    monkeypatch.setitem(Seq2SeqEncoder._parts, "odd", Odd)
    config = config_file(tmp_path, TUNED | {"model.question_encoder.0": {"type": "odd", "habit": habit}})
    result = mcrun("train", config, "-s", tmp_path / "run", "--device", device)
    assert result.json["finished"]
    assert (reason or "") in result.err
    assert json.loads((tmp_path / "run" / "run.json").read_text())["setup"]["step"] == ("plain" if reason else "tuned")


def test_on_a_cpu_compile_changes_nothing(tmp_path):
    mc_plugins.train(quick_config(TUNED), tmp_path / "asked", device="cpu")
    mc_plugins.train(quick_config({"trainer.compile": False}), tmp_path / "plain", device="cpu")
    assert outcome(tmp_path / "asked") == outcome(tmp_path / "plain")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (
            RuntimeError("operation not permitted\nSearch for it"),
            "failed (operation not permitted)",
        ),
        (torch.OutOfMemoryError("CUDA out of memory"), "the device is out of memory"),
    ],
)
def test_a_failed_capture_is_one_message_and_leaves_the_best_weights(tmp_path, monkeypatch, mcrun, error, message):
    def fail(*_):
        raise error

    emulate_graphs(monkeypatch)
    command = "train", config_file(tmp_path), "-s", tmp_path / "run", "--recover", "--device", "cpu"
    mcrun(*command, "-o", "{trainer: {compile: false}}")
    before = outcome(tmp_path / "run")[1]
    monkeypatch.setattr(EmulatedRecorder, "record", fail)
    assert message in mcrun(*command, "-o", "{trainer: {num_epochs: 5, compile: true}}").error
    assert outcome(tmp_path / "run")[1] == before
    assert mcrun(*command, "-o", "{trainer: {num_epochs: 5, compile: false}}").json["finished"]


@pytest.mark.parametrize(("owner", "name"), [(WordFeaturizer, "padded"), (EmulatedRecorder, "forbidding_waits")])
def test_memory_that_runs_out_in_the_trial_is_not_blamed_on_the_model(tmp_path, monkeypatch, mcrun, owner, name):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    emulate_graphs(monkeypatch)
    monkeypatch.setattr(owner, name, fail)
    result = mcrun("train", config_file(tmp_path, TUNED), "-s", tmp_path / "run", "--device", "cpu")
    assert "the device is out of memory" in result.error
    assert "cannot be captured" not in result.err


def test_steps_come_in_order_when_a_helper_is_killed():
    main = os.getpid()

    def collate(number):
        if number == 30 and os.getpid() != main:
            os.kill(os.getpid(), signal.SIGTERM)
        return [number, os.getpid()]

    feeder = Feeder(collate, helpers=2)
    numbers, processes = zip(*feeder.steps(range(60)), strict=True)
    assert numbers == tuple(range(60))
    assert processes[0] != main == processes[-1]


def test_nothing_is_written_behind_a_write_that_failed(tmp_path):
    writer = Writer(in_background=True)
    for path in (tmp_path / "first", tmp_path / "no folder" / "second", tmp_path / "third"):
        writer.write(path.write_text, "x")
    with pytest.raises(FileNotFoundError):
        writer.close()
    assert [path.name for path in tmp_path.iterdir()] == ["first"]
