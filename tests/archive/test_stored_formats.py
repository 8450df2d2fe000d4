"""What each format's release wrote opens, answers as it did, and trains on. The fixtures are never written again."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
from samples import FIXTURES, everything_under

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive
from mc_plugins.archive.container import read_members
from mc_plugins.archive.format import FORMAT_VERSION
from mc_plugins.archive.tensors import pack, unpack
from mc_plugins.config import complete
from mc_plugins.config.arguments import arguments_of
from mc_plugins.nn import Seq2SeqEncoder
from mc_plugins.nn.recurrent import Lstm
from mc_plugins.runs.checkpoints import checkpoint_paths
from mc_plugins.runs.folder import RunFolder
from mc_plugins.training.experiment import Experiment

QUESTIONS = [json.loads(line) for line in (FIXTURES / "questions.jsonl").read_text("utf-8").splitlines()]
RECORDED = {
    f"format_{version}": json.loads((FIXTURES / f"format_{version}" / "recorded.json").read_bytes())
    for version in range(1, FORMAT_VERSION + 1)
}
ANSWERS = {f"{folder}/{name}": spans for folder, each in RECORDED.items() for name, spans in each["answers"].items()}
NEXT_LOSSES = {f"{folder}/{name}": x for folder, each in RECORDED.items() for name, x in each["next_losses"].items()}
OLD_MODELS = [name for name in ANSWERS if name.startswith("format_1") and not name.endswith("run")]
OTHER_DATA = "bundled://quickstart_dev.json"


def copied(name, folder):
    source = FIXTURES / name
    return (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / source.name)


def assert_answers_as_recorded(path, name):
    model = mc_plugins.load(path, device="cpu")
    for asked, recorded in zip(QUESTIONS, ANSWERS[name], strict=True):
        got = model(asked["question"], asked["context"], align_to_words=False)
        if "int8" in name:  # Its products round differently on other processors.
            assert got["score"] == pytest.approx(recorded["score"], rel=0.1)
            continue
        assert (got["start"], got["end"]) == (recorded["start"], recorded["end"])
        if asked["context"].lower().count(recorded["answer"].lower()) == 1:  # Copies of an answer add up their scores.
            assert got["score"] == pytest.approx(recorded["score"], rel=1e-3)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_stored_model_answers_as_recorded(name):
    assert_answers_as_recorded(FIXTURES / name, name)


@pytest.mark.parametrize("name", ["model.tar.gz", "run"])
def test_the_first_fixtures_give_their_recorded_best_answer(name):
    model = mc_plugins.load(FIXTURES / "format_1" / name, device="cpu")
    for record in json.loads((FIXTURES / "format_1" / "answers.json").read_text())[name]:
        best = model.answer(record["question"], record["context"])
        assert [best.start, best.end] == record["spans"][0]
        assert best.score == pytest.approx(record["scores"][0], abs=1e-4)


@pytest.mark.parametrize("name", NEXT_LOSSES)
def test_a_stored_run_trains_on_as_its_release_did(name, tmp_path, mcrun):
    """The second epoch's loss follows from the optimizer's state, so it shows any tensor under the wrong name."""
    run = RunFolder(copied(name, tmp_path))
    before = run.metrics()
    assert mcrun("compare", run.path, "--format", "json").json["rows"][0]["f1_mean"] == before.best_validation.f1
    for more in (2, 3):  # The second time, from a checkpoint of today's format.
        longer = {"trainer.num_epochs": before.training_epochs + more}
        mc_plugins.train(FIXTURES / name / "config.json", run.path, overrides=longer, recover=True, device="cpu")
    # Muon multiplies in bf16 where the processor has it.
    assert [each.training_loss for each in run.epochs()[-3:-1]] == pytest.approx(NEXT_LOSSES[name], rel=2e-4)
    assert run.read("run.json")["format_version"] == FORMAT_VERSION
    assert run.read("config.json") == complete(Experiment, run.read("config.json"))


def test_a_run_keeps_the_defaults_that_it_began_with(tmp_path):
    run = RunFolder(copied("format_1/fast_run", tmp_path))
    for epochs in (2, 3):
        config = testing.tiny_config("fast", {"trainer.num_epochs": epochs})
        assert mc_plugins.train(config, run.path, recover=True, device="cpu")["training_epochs"] == epochs
    old, new = run.spec(), Experiment.from_config(config).spec
    assert (old["featurizer"]["min_word_passages"], new["featurizer"]["min_word_passages"]) == (1, 5)
    assert (old["holdout"]["keep_related_together"], new["holdout"]["keep_related_together"]) == (False, True)


@pytest.mark.parametrize("name", [name for name in ANSWERS if not name.endswith(("run", "ensemble.tar.gz"))])
def test_a_stored_spec_leaves_nothing_to_todays_defaults(name):
    spec = Archive.read(FIXTURES / name).spec
    assert complete(Experiment, spec) == spec


@pytest.mark.parametrize("name", ["format_1/gated_bidaf.tar.gz", "format_2/run"])
def test_a_changed_default_changes_no_stored_model(name, monkeypatch):
    arguments = arguments_of(Lstm)
    monkeypatch.setitem(arguments, "bidirectional", dataclasses.replace(arguments["bidirectional"], default=False))
    monkeypatch.setattr(Lstm.__init__, "__defaults__", (False, 1.0))
    assert complete(Seq2SeqEncoder, {"type": "lstm", "hidden_size": 2})["bidirectional"] is False
    assert_answers_as_recorded(FIXTURES / name, name)


@pytest.mark.parametrize("name", OLD_MODELS)
def test_rewriting_an_old_model_migrates_it_and_loses_nothing(name, tmp_path):
    path, old = copied(name, tmp_path), read_members(FIXTURES / name)
    mc_plugins.calibrate(path, OTHER_DATA, device="cpu")
    new = read_members(path)
    old_meta, new_meta = (json.loads(members["meta.json"]) for members in (old, new))
    assert new_meta["format_version"] == FORMAT_VERSION
    assert new_meta["migrated_from"] == {"format_version": 1, "package_version": "0.1.0"}
    assert all(new_meta[key] == value for key, value in old_meta.items() if not key.endswith("_version"))
    assert new.get("model.onnx") == old.get("model.onnx")
    np.testing.assert_equal(*(unpack(members.get("weights.safetensors", pack({})), name) for members in (old, new)))
    decoding = Archive.read(FIXTURES / name).spec["decoding"]
    assert Archive.read(path).spec | {"decoding": decoding} == Archive.read(FIXTURES / name).spec
    assert mc_plugins.evaluate(path, testing.TINY_DATA, device="cpu")["already_seen"]["training"] in (22, 23, 24)


@pytest.mark.parametrize("name", ["format_1/one_way.tar.gz", "format_1/dmn_gru.tar.gz"])
def test_an_old_archive_exports_and_finetunes(name, tmp_path, mcrun):
    assert mcrun("export", FIXTURES / name, tmp_path / "exported").status == 0
    assert_answers_as_recorded(tmp_path / "exported", name)
    once = {"trainer.num_epochs": 1, "training_filter.fraction": 0.2}
    assert mc_plugins.finetune(FIXTURES / name, OTHER_DATA, tmp_path / "run", overrides=once)["finished"]


@pytest.mark.parametrize("name", ["format_1/fast_run", "format_2/run"])
@pytest.mark.parametrize(("harm", "message"), [("cut", "no whole checkpoint"), ("newer", "format version 99.*Upgrade")])
def test_checkpoints_that_cannot_be_used_are_refused_and_left_as_they_were(name, harm, message, tmp_path):
    run = copied(name, tmp_path)
    newer = pack({"header": np.frombuffer(b'{"format_version": 99}', np.uint8)})
    for path in checkpoint_paths(run)[: 1 if harm == "newer" else None]:
        path.write_bytes(newer if harm == "newer" else path.read_bytes()[:-9])
    before = everything_under(run)
    with pytest.raises(mc_plugins.McError, match=message) as caught:
        mc_plugins.train(run / "config.json", run, recover=True, device="cpu")
    assert "\n" not in str(caught.value)
    assert everything_under(run) == before
