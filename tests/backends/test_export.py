import json
import subprocess
import sys

import onnx
import pytest
import torch
from samples import BRIDGE, quick_config

import mc_plugins
from mc_plugins import testing
from mc_plugins.errors import ArchiveError
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.nn import Seq2SeqEncoder


@pytest.mark.parametrize("name", ["gated_dmn", "dmn_seq2seq", "papers/dmn_table3/initial_passes3"])
def test_an_export_answers_as_torch_does(mcrun, tmp_path, name):
    mc_plugins.train(
        testing.tiny_config(name, {"featurizer.tokenizer": "regex", "trainer.num_epochs": 1}), tmp_path / "run"
    )
    assert mcrun("export", tmp_path / "run", tmp_path / "onnx").status == 0
    original, exported = (mc_plugins.load(tmp_path / folder) for folder in ("run", "onnx"))
    for question, context in testing.ODD_TEXTS:
        scores = [[span.score for span in model.answers(question, context)] for model in (original, exported)]
        assert scores[1] == pytest.approx(scores[0], abs=1e-5)
    testing.check_batch_independence(exported)


def test_an_exported_folder_runs_without_torch(exported_builtin):
    record = json.dumps({"question": "When did the bridge open?", "context": BRIDGE})
    program = "import sys; sys.modules.update(torch=None, spacy=None); from mc_plugins.cli.main import main; main()"
    command = [sys.executable, "-c", program, "predict", exported_builtin, "-"]
    assert (
        json.loads(subprocess.run(command, input=record, text=True, capture_output=True, check=True).stdout)["answer"]
        == "1932"
    )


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
        OnnxNetwork(model.SerializeToString())
