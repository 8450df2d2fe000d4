import numpy as np
import onnxruntime
import pytest
from samples import BRIDGE, quick_config, tiny_bert

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive.container import read_members
from mc_plugins.archive.tensors import unpack

QUESTION = "When did it open?"


@pytest.fixture(scope="module")
def pair(tiny_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    mc_plugins.train(quick_config({"trainer.num_epochs": 4}), folder / "second", device="cpu")
    mc_plugins.ensemble([tiny_run, folder / "second"], folder / "pair.tar.gz")
    return folder / "pair.tar.gz"


def chances_by_character(model, context):
    shown = mc_plugins.load(model, overrides={"decoding.no_answer": False}, device="cpu").explain(QUESTION, context)
    maps = shown["token_maps"]
    return shown["tokens"], maps["start probability"], maps["end probability"]


def test_members_with_different_tokenizers_are_averaged_by_character(tiny_run, tmp_path):
    members, context = [tiny_run, f"hf://{tiny_bert(tmp_path / 'bert')}"], "Jim vows, in 1932."
    mc_plugins.ensemble(members, tmp_path / "both.tar.gz")
    (words, *own), (pieces, *other) = (chances_by_character(each, context) for each in members)
    assert len(pieces) > len(words)
    start, end = (
        [
            (mine[at] + sum(p for (a, b), p in zip(pieces, theirs, strict=True) if low <= a < high)) / 2
            for at, (low, high) in enumerate(words)
        ]
        for mine, theirs in zip(own, other, strict=True)
    )
    score, first, last = max((start[a] * end[b], a, b) for a in range(len(words)) for b in range(a, len(words)))
    best = mc_plugins.load(tmp_path / "both.tar.gz", device="cpu").answer(QUESTION, context)
    assert (best.start, best.end, best.score) == (words[first][0], words[last][1], pytest.approx(score, abs=1e-4))


def test_an_ensemble_of_copies_is_that_model_at_its_size(tmp_path):
    path = tmp_path / "copies.tar.gz"
    mc_plugins.ensemble(["builtin", "builtin"], path)
    assert not any(name.startswith("network_") for name in unpack(read_members(path)["weights.safetensors"], path))
    alone = mc_plugins.load("builtin", overrides={"decoding.calibration": {"slope": 1, "intercept": 0}}, device="cpu")
    together = mc_plugins.load(path, device="cpu")
    for context in (BRIDGE, "Rain fell on the fields. " * 150 + BRIDGE, ["Bees make honey.", BRIDGE]):
        got, expected = (model.answer(QUESTION, context) for model in (together, alone))
        assert (got.answer, got.start, got.passage) == (expected.answer, expected.start, expected.passage)
        assert got.score == pytest.approx(expected.score, abs=1e-4)


def test_it_is_a_model_like_any_other(pair, tiny_run, tmp_path, mcrun):
    model = mc_plugins.load(pair, device="cpu")
    testing.check_batch_independence(model)
    assert model.explain(QUESTION, BRIDGE)["answers"][0]["answer"] == model.answer(QUESTION, BRIDGE).answer
    assert model(QUESTION, BRIDGE * 9, max_seq_len=40, max_answer_len=1, align_to_words=False)["answer"].count(" ") == 0
    assert mc_plugins.evaluate(pair, testing.TINY_DATA)["already_seen"]["training"] == 24
    assert len(mcrun("predict", pair, "bundled://questions.jsonl", "--retrieve", 1).lines) == 6
    fitted = mc_plugins.calibrate(pair, "bundled://quickstart_dev.json", output=tmp_path / "calibrated.tar.gz")
    assert mc_plugins.evaluate(fitted["model"], "bundled://quickstart_dev.json")["calibration_error"] == fitted["after"]
    assert mcrun("ensemble", pair, tiny_run, "--output", tmp_path / "three.tar.gz").json["members"] == 3


def test_its_export_answers_the_same_and_each_graph_opens_in_any_onnx_program(pair, tmp_path, mcrun):
    assert mcrun("export", pair, tmp_path).status == 0
    exported, original = (mc_plugins.load(each, device="cpu") for each in (tmp_path, pair))
    got, expected = exported.answer(QUESTION, BRIDGE), original.answer(QUESTION, BRIDGE)
    assert (got.start, got.end, got.score) == (expected.start, expected.end, pytest.approx(expected.score, abs=1e-5))
    member, session = original.predictor.members[1], onnxruntime.InferenceSession(tmp_path / "network_member_2.onnx")
    batch = member.featurizer.collate(member.featurizer.windows(*map(member.featurizer.encode, (QUESTION, BRIDGE))))
    outputs = session.run(["start", "end"], {each.name: batch[each.name] for each in session.get_inputs()})
    np.testing.assert_allclose(outputs, member.network(batch), atol=1e-5)


def test_what_it_cannot_do_is_refused_in_one_line(pair, tiny_run, tmp_path, mcrun):
    assert "two models or more" in mcrun("ensemble", tiny_run, "--output", tmp_path / "one.tar.gz").error
    assert "must end in .tar.gz" in mcrun("ensemble", pair, tiny_run, "--output", tmp_path / "data.jsonl").error
    assert "is also an input" in mcrun("ensemble", pair, tiny_run, "--output", pair).error
    assert "cannot be trained further" in mcrun("finetune", pair, testing.TINY_DATA, "-s", tmp_path / "run").error
    assert (
        "-o cannot change" in mcrun("evaluate", pair, testing.TINY_DATA, "-o", "{'featurizer.window_tokens': 99}").error
    )
