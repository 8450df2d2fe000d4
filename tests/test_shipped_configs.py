import pytest
import torch
from samples import BRIDGE, quick_config, write_lines

from mc_plugins import testing
from mc_plugins.config.differences import differences
from mc_plugins.config.jsonnet import load_config
from mc_plugins.nn import Seq2SeqEncoder
from mc_plugins.nn.recurrent import Lstm
from mc_plugins.sources.locations import CONFIGS
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.preparation import prepare
from mc_plugins.training.processes.sweep import plan_sweep
from mc_plugins.training.splits import read_splits

NAMES = [path.relative_to(CONFIGS).with_suffix("").as_posix() for path in sorted(CONFIGS.rglob("*.jsonnet"))]
# The transformer configs are trained in test_transformers.py, on a model that it makes.
TRAINABLE = [name for name in NAMES if not name.startswith(("sweeps/", "transformer"))]


def untrained(name):
    experiment = Experiment.from_config(load_config(name))
    return experiment.model(inputs=experiment.featurizer.inputs())


@pytest.mark.parametrize("name", TRAINABLE)
def test_it_trains_saves_loads_and_predicts(name, tmp_path):
    # With one pass and attention over the episode, nothing reads the memory.
    unused = ["update."] if "seq2seq" in name else []
    config = testing.tiny_config(name, {"trainer.num_epochs": 1})
    testing.check_model(config, tmp_path, without_gradient=unused)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("bidaf", 2_569_800),
        ("papers/gated_table2/gate_before_highway", 2_650_000),
        ("papers/gated_table2/gate_instead_of_highway", 2_650_000),
        ("papers/gated_table2/gate_after_lstm", 2_650_000),
        ("papers/gated_table2/branch_sum", 2_891_600),
        ("gated_bidaf", 2_891_600),
        ("papers/gated_table2/branch_concat", 2_971_800),
        ("gru_baseline", 413_500),
        ("papers/dmn_table2/h200_keep80", 1_407_000),
        ("papers/dmn_table2/h300_keep80", 2_980_500),
        ("dmn_gru", 5_174_201),
        ("papers/dmn_table3/seq2seq_h100", 1_357_101),
    ],
)
def test_parameters_without_embedders_are_those_that_the_equations_imply(name, count):
    assert sum(p.numel() for key, p in untrained(name).named_parameters() if not key.startswith("embedder")) == count


def test_question_and_passage_share_the_highway_and_one_lstm():
    model = untrained("gated_bidaf")
    highway, _, lstm = model.question_encoder.parts
    assert model.passage_encoder.parts[0].encoder is highway.encoder
    assert model.passage_encoder.parts[1].plain.encoder is lstm.encoder
    assert sum(isinstance(part, Lstm) for part in model.modules()) == 5


def test_the_gated_model_differs_from_the_baseline_only_in_how_it_encodes_the_passage():
    changed = [path for path, _, _ in differences(load_config("bidaf"), load_config("gated_bidaf"))]
    assert changed
    assert all(path.startswith("model.passage_encoder") for path in changed)


@pytest.mark.parametrize(
    ("sweep", "runs"),
    [
        ("gated_table2", 11),
        ("gated_table3", 20),
        ("dmn_table2", 5),
        ("dmn_table3", 6),
        ("dmn_data", 2),
        ("dmn_optimizer", 2),
    ],
)
def test_each_table_has_a_sweep_of_distinct_runs(sweep, runs, tmp_path):
    planned = plan_sweep(f"sweeps/{sweep}", tmp_path, {"featurizer.tokenizer": "regex"})
    assert len({str(run.config) for run in planned}) == runs


@pytest.mark.parametrize(("name", "kept"), [("short", 8), ("full", 10)])
def test_short_data_lacks_only_long_passages_and_long_questions(name, kept, tmp_path):
    pairs = [(BRIDGE * 30, "When?"), (BRIDGE, "When " * 40), *((BRIDGE, f"When, {n}?") for n in range(8))]
    records = [{"context": context, "question": question, "answer": "1932"} for context, question in pairs]
    overrides = {
        "train_data_path": str(write_lines(tmp_path / "train.jsonl", records)),
        "holdout": None,
        "trainer.patience": None,
    }
    experiment = Experiment.from_config(testing.tiny_config(f"papers/dmn_data/{name}", overrides))
    assert len(prepare(experiment, read_splits(experiment)).training.examples) == kept


def test_the_kit_catches_a_part_that_leaks_padding_or_gets_no_gradient():
    @Seq2SeqEncoder.register("leaky_for_test")
    class Leaky(Seq2SeqEncoder):
        def __init__(self, input_dim: int):
            super().__init__(input_dim)
            self.idle = torch.nn.Parameter(torch.ones(1))

        def forward(self, x, mask, query):
            return x + x.mean(1, keepdim=True)

    try:
        with pytest.raises(AssertionError, match="padding"):
            testing.check_encoder("leaky_for_test")
        with pytest.raises(AssertionError, match="idle gets no gradient"):
            testing.check_gradients(quick_config({"model.passage_encoder.0": "leaky_for_test"}))
    finally:
        del Seq2SeqEncoder._parts["leaky_for_test"]
