import json
import os
import shutil

import pytest
from samples import BRIDGE, tiny_bert

import mc_plugins
from mc_plugins import testing
from mc_plugins.errors import McError


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"))


def test_a_folder_answers_as_the_library_itself_would(folder):
    import transformers

    encoded = transformers.AutoTokenizer.from_pretrained(folder)("When?", BRIDGE, return_tensors="pt")
    output = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)(**encoded)
    places = [index for index, side in enumerate(encoded.sequence_ids()) if side == 1]
    spans = [(a, b) for a in places for b in places if 0 <= b - a < 30]
    first, last = max(spans, key=lambda span: output.start_logits[0, span[0]] + output.end_logits[0, span[1]])
    model = mc_plugins.load(f"hf://{folder}", device="cpu")
    best = model.answer("When?", BRIDGE)
    assert (best.start, best.end) == (encoded.token_to_chars(first).start, encoded.token_to_chars(last).end)
    testing.check_batch_independence(model)


@pytest.mark.parametrize("name", ["transformer", "transformer_gated_dmn"])
def test_a_trained_archive_needs_no_base_model(folder, tmp_path, name, mcrun):
    base = shutil.copytree(folder, tmp_path / "base")
    config = testing.tiny_config(name, {"featurizer.model_name": base, "trainer.num_epochs": 1})
    # A softmax cancels these biases.
    before = testing.check_model(config, tmp_path, ["key.bias", "qa_outputs.bias", "LayerNorm.bias"]).answers(
        "When?", BRIDGE
    )
    shutil.rmtree(base)
    assert mc_plugins.load(tmp_path / "run", device="cpu").answers("When?", BRIDGE) == before
    assert "Transformer" in mcrun("export", tmp_path / "run", tmp_path / "onnx").error


def test_a_folder_can_be_finetuned_and_calibrated(folder, tmp_path):
    metrics = mc_plugins.finetune(
        f"hf://{folder}", testing.TINY_DATA, tmp_path / "run", overrides={"trainer.num_epochs": 1}
    )
    assert mc_plugins.evaluate(tmp_path / "run", testing.TINY_DATA, holdout=True)["f1"] == metrics["best_validation_f1"]
    result = mc_plugins.calibrate(f"hf://{folder}", testing.TINY_DATA, output=tmp_path / "calibrated.tar.gz")
    assert (
        mc_plugins.load(tmp_path / "calibrated.tar.gz").predictor.decoding.calibration.slope
        == result["decoding"]["calibration"]["slope"]
    )


def test_remote_code_is_never_run(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "remote")
    (copy / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (copy / "config.json").write_text(json.dumps({"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}))
    with pytest.raises(McError, match="remote code is never run"):
        mc_plugins.load(f"hf://{copy}")
    assert not (tmp_path / "ran").exists()


def test_a_model_without_a_trained_head_is_refused(folder, tmp_path):
    import transformers

    copy = shutil.copytree(folder, tmp_path / "bare")
    transformers.AutoModel.from_pretrained(folder).save_pretrained(copy)
    with pytest.raises(McError, match="not trained for extractive QA"):
        mc_plugins.load(f"hf://{copy}")


@pytest.mark.skipif(not os.environ.get("MCRUN_TEST_HUB"), reason="needs a hub model: set MCRUN_TEST_HUB=1")
def test_a_hub_model_finds_an_answer_late_in_a_long_text():
    model = mc_plugins.load("hf://distilbert/distilbert-base-cased-distilled-squad")
    assert model.answer("When did the bridge open?", "Rain fell on the fields. " * 200 + BRIDGE).answer == "1932"
