import json
import os
import shutil
import string

import pytest
from samples import BRIDGE, tiny_bert

import mc_plugins
from mc_plugins import testing
from mc_plugins.errors import McError
from mc_plugins.nn.transformer import load_transformer
from mc_plugins.types import TransformerInputs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("bert"))


def family(name, path):
    """A tiny model of that family with random weights, saved with its own kind of tokenizer."""
    import transformers

    if name == "bert":
        return tiny_bert(path)
    signs = sorted(set(string.ascii_letters + string.digits + ".,?"))
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    if name == "roberta":
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "Ġ", *signs]
        tokenizer = transformers.RobertaTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}, merges=[])
        sizes |= {"max_position_embeddings": 514, "type_vocab_size": 1}
    elif name == "albert":
        pieces = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]", "▁", *signs]
        tokenizer = transformers.AlbertTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    else:
        pieces = ["<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>", "<eop>", "▁", *signs]
        tokenizer = transformers.XLNetTokenizer(vocab=[(piece, -1.0) for piece in pieces])
        sizes = {"d_model": 8, "n_layer": 1, "n_head": 2, "d_inner": 8}
    tokenizer.save_pretrained(path)
    config = transformers.AutoConfig.for_model(name, vocab_size=len(tokenizer), initializer_range=0.5, **sizes)
    transformers.AutoModelForQuestionAnswering.from_config(config).save_pretrained(path)
    return path


def pipeline_answer(name, question, context):
    """The start, end and score by the formula of transformers 4, whose softmax holds the passage and [CLS]."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    side = int(tokenizer.padding_side == "right")
    pair = (question, context) if side else (context, question)
    encoded = tokenizer(*pair, return_tensors="pt", return_token_type_ids=True)
    output = transformers.AutoModelForQuestionAnswering.from_pretrained(name)(**encoded)
    places = [index for index, each in enumerate(encoded.sequence_ids()) if each == side]
    allowed = [*places, encoded["input_ids"][0].tolist().index(tokenizer.cls_token_id)]
    start, end = (logits[0, allowed].softmax(0).tolist() for logits in (output.start_logits, output.end_logits))
    chars = [encoded.token_to_chars(place) for place in places]
    spans = [(a, b) for a in range(len(places)) for b in range(a, min(a + 30, len(places)))]
    texts = {(a, b): context[chars[a].start : chars[b].end].strip() for a, b in spans}
    first, last = max(filter(texts.get, spans), key=lambda span: start[span[0]] * end[span[1]])
    return texts[first, last], start[first] * end[last]


@pytest.mark.parametrize("name", ["bert", "roberta", "albert", "xlnet"])
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("int8", 1e-2)])
def test_each_family_answers_and_scores_as_the_pipeline_did(name, precision, tolerance, tmp_path):
    folder, context = family(name, tmp_path), "Jim vows, 1932."  # No piece repeats, so no answer does.
    model = mc_plugins.load(f"hf://{folder}", device="cpu", precision=precision)
    answer, score = pipeline_answer(folder, "When?", context)
    got = model("When?", context, align_to_words=False)
    assert (got["answer"].strip(), got["score"]) == (answer, pytest.approx(score, rel=tolerance))
    testing.check_batch_independence(model)


def test_an_answer_of_pieces_is_whole_words(folder):
    context = "Ingeborg Halvorsrud was the mayor of Tromvik"
    model = mc_plugins.load(f"hf://{folder}", device="cpu")
    for each in model("Who?", context, top_k=9, max_answer_len=2):
        assert each["answer"].split()[0] in context.split()
        assert each["answer"].split()[-1] in context.split()


def test_robertas_two_reserved_positions_are_not_offered(tmp_path):
    name = f"hf://{family('roberta', tmp_path)}"
    assert mc_plugins.load(name, overrides={"featurizer.window_tokens": 444}).answer("why " * 99, "a" * 999).answer
    with pytest.raises(McError, match=r"take up to 514 positions, but .* has 512"):
        mc_plugins.load(name, overrides={"featurizer.window_tokens": 446})


@pytest.fixture
def hub(folder, monkeypatch):
    """Stands in for the hub's download. It has the tiny BERT at `v1`, and only pickled weights on `main`."""
    import transformers

    asked = []

    def cached_files(path_or_repo_id, filenames, revision=None, **_):
        asked.append(revision)
        there = [
            name for name in filenames if (folder / name).exists() and (revision == "v1" or "safetensors" not in name)
        ]
        return [str(folder / name) for name in there] or None

    def convert(*_, **__):
        pytest.fail("the model's name went to the conversion service")

    monkeypatch.setattr(transformers.utils.hub, "cached_files", cached_files)
    monkeypatch.setattr(transformers.modeling_utils, "auto_conversion", convert)
    return asked


def inputs_from_hub(folder, name):
    architecture = json.loads((folder / "config.json").read_text())
    return TransformerInputs(384, architecture, name)


def test_pickled_weights_are_refused_without_a_call_to_the_converter(folder, hub):
    with pytest.raises(McError, match="has no safetensors weights"):
        load_transformer("AutoModelForQuestionAnswering", inputs_from_hub(folder, "someone/model"))


def test_a_revision_can_be_pinned(folder, hub):
    _, missing = load_transformer("AutoModelForQuestionAnswering", inputs_from_hub(folder, "someone/model@v1"))
    assert (missing, set(hub)) == ([], {"v1"})


@pytest.mark.parametrize("name", ["transformer", "transformer_gated_dmn"])
def test_a_trained_archive_needs_no_base_model(folder, tmp_path, name, mcrun):
    base = shutil.copytree(folder, tmp_path / "base")
    config = testing.tiny_config(name, {"featurizer.model_name": base, "trainer.num_epochs": 1})
    # A softmax cancels these biases.
    before = testing.check_model(config, tmp_path, ["key.bias", "qa_outputs.bias", "LayerNorm.bias"]).answers(
        "When?", BRIDGE
    )
    shutil.rmtree(base)
    assert mc_plugins.load(tmp_path / "run", device="cpu", precision="fp32").answers("When?", BRIDGE) == before
    assert mcrun("export", tmp_path / "run", tmp_path / "onnx").status == 0
    assert mc_plugins.load(tmp_path / "onnx").answer("When?", BRIDGE).score == pytest.approx(before[0].score, rel=1e-2)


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


@pytest.mark.skipif(not os.environ.get("MCRUN_TEST_HUB"), reason="needs a hub model: set MCRUN_TEST_HUB=1")
def test_a_squad_2_model_is_unsure_where_the_text_does_not_say():
    name, question = "deepset/roberta-base-squad2", "Who painted the ceiling?"
    answer, score = pipeline_answer(name, question, BRIDGE)
    got = mc_plugins.load(f"hf://{name}", precision="fp32")(question, BRIDGE, align_to_words=False)
    assert (got["answer"], got["score"]) == (answer, pytest.approx(score, rel=1e-2))
    assert score < 1e-3
