"""Models run on onnxruntime by default, through a graph that is made once and never goes stale or half written."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from samples import BRIDGE, MCRUN, quick_config, start, tiny_bert, write_lines

import mc_plugins
from mc_plugins import testing
from mc_plugins.backends import conversion, graph_cache, onnx_export, runtime
from mc_plugins.backends.runtime import Runtime
from mc_plugins.errors import McError
from mc_plugins.nn import Seq2SeqEncoder

WHEN = "When did the bridge open?"
RECORD = json.dumps({"question": WHEN, "context": BRIDGE})


@pytest.fixture(autouse=True)
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("MCRUN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "graphs"


@pytest.fixture
def conversions(monkeypatch):
    made, export = [], onnx_export.export_network
    monkeypatch.setattr(onnx_export, "export_network", lambda *arguments: made.append(1) or export(*arguments))
    return made


@pytest.fixture(scope="module")
def wide_bert(tmp_path_factory):
    """Wide enough for int8. As in trained transformers, two features of its states are far larger than the rest."""
    import transformers

    path = tiny_bert(tmp_path_factory.mktemp("wide"))
    sizes = {"hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.15}
    model = transformers.BertForQuestionAnswering(transformers.BertConfig.from_pretrained(path, **sizes))
    (layer,) = model.bert.encoder.layer
    with torch.no_grad():
        model.bert.embeddings.LayerNorm.bias[:2] = 300
        layer.attention.output.dense.bias[:2] = -300
        for projection in (layer.attention.self.query, layer.attention.self.key, layer.attention.self.value):
            projection.weight[:, :2] = 0
    model.save_pretrained(path)
    return f"hf://{path}"


def scores(model):
    return [span.score for span in model.answers(WHEN, BRIDGE, top_k=3)]


def as_on_torch(path):
    return pytest.approx(scores(mc_plugins.load(path, backend="torch")), abs=1e-5)


def test_builtin_answers_and_explains_as_on_torch_with_no_torch_and_no_cache(run_without, builtin_on_torch, graphs):
    """If this fails after a change to `builtin` or its parts, run `python -m benchmarks.builtin_graph`."""
    command = "explain", "builtin", "-q", WHEN, "--context", BRIDGE, "--json"
    (got,), wanted = run_without(["torch", "onnx", "spacy"], *command).json, builtin_on_torch.explain(WHEN, BRIDGE)
    assert not graphs.exists()
    assert list(got["attention_maps"]) == ["attention", "attention (2)"]
    for kind in ("token_maps", "attention_maps"):
        for name, values in wanted[kind].items():
            np.testing.assert_allclose(got[kind][name], values, atol=1e-4)


def test_a_users_model_is_converted_once_and_then_needs_no_torch(tiny_run, conversions, run_without, graphs):
    on_torch = mc_plugins.load(tiny_run, backend="torch")
    assert "needs torch, which is not installed" in run_without(["torch"], "predict", tiny_run, "-", input=RECORD).error
    for overrides in ({"featurizer.window_tokens": 48, "decoding.max_span_tokens": 3}, None):
        model = mc_plugins.load(tiny_run, overrides=overrides, device="cpu")
    assert (model.predictor.runs_on, len(conversions)) == ("onnxruntime fp32", 1)
    assert scores(model) == as_on_torch(tiny_run)
    assert model.explain(WHEN, BRIDGE)["token_maps"].keys() == on_torch.explain(WHEN, BRIDGE)["token_maps"].keys()
    assert run_without(["torch"], "predict", tiny_run, "-", input=RECORD).lines[0]["score"] == scores(model)[0]
    (entry,) = graphs.glob("*.tar.gz")
    assert b"vocabulary" not in entry.read_bytes()


def test_new_weights_and_edited_parts_get_a_new_graph(tiny_run, tmp_path, conversions, monkeypatch):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    mc_plugins.load(run, device="cpu")
    mc_plugins.train(quick_config(), run, force=True)
    assert scores(mc_plugins.load(run, device="cpu")) == as_on_torch(run)
    monkeypatch.setattr(conversion, "_code_checksum", lambda: "after an edit")
    mc_plugins.load(run, device="cpu")
    assert len(conversions) == 3


def test_a_plugins_graph_follows_its_code_and_one_that_cannot_be_traced_runs_on_torch(
    tmp_path, conversions, monkeypatch, caplog
):
    monkeypatch.setattr(Seq2SeqEncoder, "_parts", Seq2SeqEncoder.registered())

    @Seq2SeqEncoder.register("scaled_for_test")
    class Scaled(Seq2SeqEncoder):
        def __init__(self, input_dim: int):
            super().__init__(input_dim)

        def forward(self, x, mask, query):
            return x

    mc_plugins.train(quick_config({"model.passage_encoder.0": "scaled_for_test"}), run := tmp_path / "run")
    edits = [
        (Scaled.forward, "onnxruntime"),
        (lambda _, x, mask, query: x * 30, "onnxruntime"),
        (lambda _, x, mask, query: x * torch.tensor(float(mask.sum().item())), "torch"),
    ]
    for count, (forward, backend) in enumerate(edits, start=1):
        Scaled.forward = forward
        for _ in range(2):
            model = mc_plugins.load(run, device="cpu")
        assert (model.predictor.runs_on, len(conversions)) == (f"{backend} fp32", count)
        assert scores(model) == as_on_torch(run)
    assert caplog.text.count("so this model runs on torch") == 1
    with pytest.raises(McError, match=r"Scaled .* cannot be exported"):
        mc_plugins.load(run, backend="onnxruntime")


def test_a_transformer_runs_in_int8_close_to_torch_whatever_its_batch(wide_bert, run_without):
    model, exact = (mc_plugins.load(wide_bert, device="cpu", precision=each) for each in (None, "fp32"))
    assert (model.predictor.runs_on, exact.predictor.runs_on) == ("onnxruntime int8", "torch fp32")
    got, wanted = (np.log(each.explain(WHEN, BRIDGE)["token_maps"]["start probability"]) for each in (model, exact))
    assert 0 < np.std(got - wanted) < 0.05 * np.std(wanted)
    testing.check_batch_independence(model, tolerance=0)
    done = run_without(["torch", "transformers"], "predict", wide_bert, "-", input=RECORD)
    assert done.lines[0]["score"] == scores(model)[0]


def test_a_transformer_that_int8_would_spoil_runs_on_torch(wide_bert, monkeypatch, mcrun, tmp_path):
    monkeypatch.setattr("mc_plugins.backends.int8_layers._LARGEST_WEIGHT", 0.7)
    assert mc_plugins.load(wide_bert, device="cpu").predictor.runs_on == "torch fp32"
    assert "move too far" in mcrun("export", wide_bert, tmp_path / "export").error
    assert mcrun("export", wide_bert, tmp_path / "export", "--no-int8").status == 0
    assert scores(mc_plugins.load(tmp_path / "export")) == as_on_torch(wide_bert)


def test_conversions_at_once_take_turns_and_a_killed_one_leaves_nothing_broken(wide_bert, tmp_path, graphs):
    data = write_lines(tmp_path / "in.jsonl", [RECORD])
    dies_while_writing = "import os; os.fsync = lambda _: os._exit(9); from mc_plugins.cli.main import main; main()"
    killed = subprocess.run([sys.executable, "-c", dies_while_writing, "predict", wide_bert, data], check=False)
    assert (killed.returncode, len(list(graphs.glob("*.partial"))), list(graphs.glob("*.tar.gz"))) == (9, 1, [])
    both = [start("predict", wide_bert, data) for _ in range(2)]
    (out, err), (other_out, other_err) = (process.communicate() for process in both)
    assert json.loads(out) == json.loads(other_out)
    assert (err + other_err).count("converting") == 1
    assert not list(graphs.glob("*.partial"))


def test_a_damaged_graph_is_made_again_and_old_ones_make_room(tiny_run, graphs, conversions, monkeypatch):
    wanted = scores(mc_plugins.load(tiny_run, device="cpu"))
    (entry,) = graphs.glob("*.tar.gz")
    content = entry.read_bytes()
    entry.write_bytes(content[:20_000] + bytes(100) + content[20_100:])
    for age, name in enumerate(["oldest", "older"]):
        (graphs / f"{name}.tar.gz").write_bytes(bytes(100))
        os.utime(graphs / f"{name}.tar.gz", (age, age))
    monkeypatch.setattr(graph_cache, "_MOST_BYTES", len(content) + 150)
    assert (scores(mc_plugins.load(tiny_run, device="cpu")), len(conversions)) == (wanted, 2)
    assert {path.name for path in graphs.glob("*.tar.gz")} == {entry.name, "older.tar.gz"}


def test_a_cache_that_cannot_be_written_costs_only_time(tiny_run, graphs, caplog):
    graphs.parent.write_text("a file")
    assert mc_plugins.load(tiny_run, device="cpu").predictor.runs_on == "onnxruntime fp32"
    assert "set MCRUN_CACHE" in caplog.text


def test_with_no_network_and_no_cache_one_line_says_how_to_get_careful(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    command = [*MCRUN, "predict", "careful", "-"]
    done = subprocess.run(command, input=RECORD, env=offline, text=True, capture_output=True, check=False)
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: deepset/roberta-base-squad2@")
    assert "run this once with a network" in line


@pytest.mark.parametrize(
    ("asked", "has_gpu", "small", "transformer"),
    [
        ({}, False, True, True),
        ({}, True, False, False),
        ({"device": "cpu"}, True, True, True),
        ({"device": "cuda:1"}, True, False, False),
        ({"precision": "fp32"}, False, True, False),
        ({"precision": "bf16"}, False, False, False),
        ({"precision": "int8"}, True, True, True),
        ({"backend": "torch"}, False, False, False),
    ],
)
def test_which_models_are_converted(asked, has_gpu, small, transformer, monkeypatch):
    monkeypatch.setattr(runtime, "_has_gpu", lambda: has_gpu)
    assert [Runtime(**asked).wants_conversion(each) for each in (False, True)] == [small, transformer]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"precision": "int8", "backend": "torch"}, "one or the other"),
        ({"device": "cuda", "backend": "onnxruntime"}, "one or the other"),
        ({"backend": "onnx"}, "choose onnxruntime or torch"),
        ({"precision": "int4"}, "unknown precision"),
    ],
)
def test_what_cannot_run_is_refused(asked, message):
    with pytest.raises(McError, match=message):
        mc_plugins.load(**asked)


def test_a_part_that_onnx_lacks_prints_nothing_among_the_answers(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(Seq2SeqEncoder, "_parts", Seq2SeqEncoder.registered())

    @Seq2SeqEncoder.register("special_for_test")
    class Special(Seq2SeqEncoder):
        def __init__(self, input_dim: int):
            super().__init__(input_dim)

        def forward(self, x, mask, query):
            return torch.special.i0(x)

    mc_plugins.train(quick_config({"model.passage_encoder.0": "special_for_test"}), run := tmp_path / "run")
    capfd.readouterr()
    assert mc_plugins.load(run, device="cpu").predictor.runs_on == "torch fp32"
    assert capfd.readouterr().out == ""
