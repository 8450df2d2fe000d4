import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from samples import BRIDGE, quick_config

import mc_plugins
from mc_plugins import testing
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.errors import ArchiveError
from mc_plugins.inference.loading import load_on_torch
from mc_plugins.nn import Seq2SeqEncoder


def spans_of(model, question, context):
    return [(span.start, span.end) for span in model.answers(question, context, top_k=3)]


@pytest.mark.parametrize(
    "name", ["fast", "drqa", "qanet", "gated_dmn", "dmn_seq2seq", "papers/dmn_table3/initial_passes3"]
)
def test_an_export_answers_as_torch_does(mcrun, tmp_path, name):
    mc_plugins.train(
        testing.tiny_config(name, {"featurizer.tokenizer": "regex", "trainer.num_epochs": 1}), tmp_path / "run"
    )
    assert mcrun("export", tmp_path / "run", tmp_path / "onnx").status == 0
    original, exported = mc_plugins.load(tmp_path / "run", backend="torch"), mc_plugins.load(tmp_path / "onnx")
    for question, context in testing.ODD_TEXTS:
        scores = [[span.score for span in model.answers(question, context)] for model in (original, exported)]
        assert scores[1] == pytest.approx(scores[0], abs=1e-5)
    for question in ("When did the bridge open?", "What is it built of?"):
        assert spans_of(exported, question, BRIDGE) == spans_of(original, question, BRIDGE)
    testing.check_batch_independence(exported)


def test_exported_builtin_gives_the_spans_and_scores_of_torch(builtin_on_torch, exported_builtin):
    examples = read_dataset("bundled://quickstart_dev.json").examples
    records = [{"question": each.question, "context": each.context} for each in examples]
    exported = mc_plugins.load(exported_builtin)
    for got, wanted in zip(exported.stream(records, 3), builtin_on_torch.stream(records, 3), strict=True):
        assert [(span.start, span.end) for span in got.spans] == [(span.start, span.end) for span in wanted.spans]
        assert [span.score for span in got.spans] == pytest.approx([span.score for span in wanted.spans], abs=1e-4)


@pytest.mark.parametrize("storage", ["fp32", "fp16", "int8"])
def test_an_export_holds_each_weight_once_for_torch_and_for_any_onnx_program(tiny_run, storage, tmp_path, mcrun):
    assert mcrun("export", tiny_run, tmp_path, "--frozen-tables", storage).status == 0
    graph = onnx.load(tmp_path / "model.onnx", load_external_data=False).graph
    assert [each.name for each in graph.initializer if each.data_location != onnx.TensorProto.EXTERNAL] == []
    on_torch = load_on_torch(tmp_path, device="cpu").predictor
    featurizer = on_torch.featurizer
    batch = featurizer.collate(featurizer.windows(featurizer.encode("When?"), featurizer.encode(BRIDGE)))
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    outputs = session.run(["start", "end"], {each.name: batch[each.name] for each in session.get_inputs()})
    np.testing.assert_allclose(outputs, on_torch.network(batch), atol=1e-5)


def test_an_export_can_be_finetuned_unless_its_weights_are_in_int8(tiny_run, tmp_path, mcrun):
    once = "-o", "{'trainer.num_epochs': 1}"
    mcrun("export", tiny_run, tmp_path / "exported")
    from_export, from_run = (
        mcrun("finetune", model, testing.TINY_DATA, "-s", tmp_path / "runs" / model.name, *once).json
        for model in (tmp_path / "exported", tiny_run)
    )
    assert from_export | {"training_seconds": 0} == from_run | {"training_seconds": 0}
    assert "is also the model" in mcrun("export", tmp_path / "exported", tmp_path / "exported", "--int8").error
    mcrun("export", tiny_run, tmp_path / "exported", "--int8")
    refusal = mcrun("finetune", tmp_path / "exported", testing.TINY_DATA, "-s", tmp_path / "never").error
    assert "is in int8" in refusal


def test_an_exported_folder_runs_without_torch(exported_builtin, run_without):
    record = json.dumps({"question": "When did the bridge open?", "context": BRIDGE})
    assert run_without(["torch", "spacy"], "predict", exported_builtin, "-", input=record).lines[0]["answer"] == "1932"


def test_int8_gives_the_same_easy_answers(mcrun, tmp_path):
    assert mcrun("export", "builtin", tmp_path / "int8", "--int8").status == 0
    assert "DynamicQuantizeLSTM" in {node.op_type for node in onnx.load(tmp_path / "int8" / "model.onnx").graph.node}
    model = mc_plugins.load(tmp_path / "int8")
    assert [model.answer(q, BRIDGE).answer for q in ("When did the bridge open?", "What is it built of?")] == [
        "1932",
        "granite",
    ]


def test_a_part_that_freezes_its_length_is_named_and_nothing_is_written(mcrun, tmp_path):
    @Seq2SeqEncoder.register("frozen_for_test")
    class FrozenLength(Seq2SeqEncoder):
        def __init__(self, input_dim: int):
            super().__init__(input_dim)

        def forward(self, x, mask, query):
            return x * torch.tensor(float(mask.sum().item()) / 10)

    try:
        mc_plugins.train(quick_config({"model.passage_encoder.0": "frozen_for_test"}), tmp_path / "run")
        refusal = mcrun("export", tmp_path / "run", tmp_path / "onnx").error
    finally:
        del Seq2SeqEncoder._parts["frozen_for_test"]
    assert "FrozenLength (model.passage_encoder.parts.0) cannot be exported" in refusal
    assert not (tmp_path / "onnx").exists()


def test_export_leaves_other_folders_alone(mcrun, tiny_run):
    assert "is not an exported model" in mcrun("export", tiny_run, tiny_run).error


def test_a_graph_cannot_read_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private").write_bytes(b"1234")
    tensor = onnx.TensorProto(
        name="w", data_type=onnx.TensorProto.UINT8, dims=[4], data_location=onnx.TensorProto.EXTERNAL
    )
    tensor.external_data.add(key="location", value="private")
    output = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.UINT8, [4])
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["w"], ["y"])], "g", [], [output], [tensor])
    model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 18)])
    with pytest.raises(ArchiveError, match=r"cannot load the network.*private"):
        OnnxNetwork(model.SerializeToString(), {})
