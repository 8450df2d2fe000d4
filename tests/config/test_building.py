import pytest
from samples import config_file, quick_config, write_lines

from mc_plugins.config import Registrable
from mc_plugins.config.jsonnet import load_config
from mc_plugins.config.overrides import DEFAULT_TYPES, apply_overrides
from mc_plugins.errors import ConfigError
from mc_plugins.nn import Seq2SeqEncoder
from mc_plugins.training.experiment import Experiment


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"trainer.num_epoch": 1}, "trainer.num_epoch: unknown key; did you mean 'num_epochs'?"),
        (
            {"model.passage_encoder.1.gated.hiden_size": 3},
            "model.passage_encoder[1].gated.hiden_size: unknown key; did you mean 'hidden_size'?",
        ),
        ({"model.head.type": "bidaff"}, "model.head: unknown SpanHead 'bidaff'; did you mean 'bidaf'? Known: bidaf, "),
        ({"model.head.type": "bidaff"}, "--include-package"),
        ({"trainer.num_epochs": "2"}, 'trainer.num_epochs: should be a valid integer, got "2"'),
        ({"trainer.num_epochs": True}, "trainer.num_epochs: should be a valid integer, got true"),
        ({"data_loader.batch_size": 0}, "data_loader.batch_size: should be greater than 0"),
        ({"model.shared.lstm.input_dim": 3}, "model.shared.lstm.input_dim: the builder supplies this"),
        ({"model.shared.lstm.type": "gru"}, "model.shared.lstm.hidden_size: this key is required"),
        ({"model.question_encoder.0": "question_gate"}, "model.question_encoder[0]: this part needs 'query_dim'"),
        ({"model.question_encoder.0.name": "hiway"}, "model.shared has no 'hiway'; did you mean 'highway'?"),
        (
            {"model.passage_encoder.1.gated.hidden_size": 5},
            "model.passage_encoder[1]: widths must agree here: the plain branch is 12 wide but the gated branch is 10",
        ),
        (
            {"model.passage_encoder": {"type": "lstm", "hidden_size": 4}},
            "model.interaction: widths must agree here: the passage is 8 wide but the question is 12 wide",
        ),
        ({"model.passage_encoder.0": {"type": "linear", "output_dim": 7}}, "is 7 wide but the input at the first use"),
        ({"featurizer.overlap_tokens": 1000}, "featurizer: overlap_tokens (1000) must be below window_tokens (1000)"),
        ({"model.embedder": "transformer"}, "this part reads TransformerInputs, but the featurizer gives WordInputs"),
        ({"featurizer.tokenizer": {"type": "spacy", "language": "os.path"}}, "featurizer.tokenizer.language"),
        ({"validation_data_path": None, "trainer.patience": 1}, "trainer.patience needs something to validate on"),
    ],
)
def test_a_mistake_is_named_with_its_path(overrides, message):
    with pytest.raises(ConfigError) as caught:
        Experiment.from_config(quick_config(overrides))
    assert message in str(caught.value)


BASE = {"a": {"type": "x", "size": 1, "rate": 2}, "list": [{"n": 1}, {"n": 2}]}


@pytest.mark.parametrize(
    ("overrides", "changed"),
    [
        ({"a.size": 5}, {"a": {"type": "x", "size": 5, "rate": 2}}),
        ({"a": {"size": 5}}, {"a": {"type": "x", "size": 5, "rate": 2}}),
        ({"a": {"type": "x", "size": None}}, {"a": {"type": "x", "size": None, "rate": 2}}),
        ({"a.type": "y"}, {"a": {"type": "y"}}),
        ({"a.size": 5, "a": {"type": "y"}}, {"a": {"type": "y", "size": 5}}),
        ({"list.1.n": 9}, {"list": [{"n": 1}, {"n": 9}]}),
        ({"list[1].n": 9}, {"list": [{"n": 1}, {"n": 9}]}),
        ({"list": [3]}, {"list": [3]}),
    ],
)
def test_overrides_follow_one_rule(overrides, changed):
    assert apply_overrides(BASE, overrides) == BASE | changed


def test_an_index_past_the_end_is_refused():
    with pytest.raises(ConfigError, match=r"list\.2: list is a list of 2"):
        apply_overrides(BASE, {"list.2.n": 0})


def test_jsonnet_imports_and_reads_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("TOWN", "Łódź")
    (tmp_path / "part.libsonnet").write_text("\ufeff{n: 2}\r\n", encoding="utf-8")
    source = "(import 'part.libsonnet') {town: std.extVar('TOWN'), seed: (import 'bidaf.jsonnet').random_seed}"
    assert load_config(write_lines(tmp_path / "c.jsonnet", [source]), "{n: 1 + 2}") == {
        "n": 3,
        "town": "Łódź",
        "seed": 13,
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{a: 1,,}", r"c.jsonnet:1:7"),
        ("{a: std.extVar('NOT_SET_ANYWHERE')}", "set the environment variable NOT_SET_ANYWHERE"),
        ("import 'gone.libsonnet'", "gone.libsonnet"),
        ("[1]", "expected a Jsonnet object"),
    ],
)
def test_a_jsonnet_error_is_one_line(tmp_path, source, message):
    with pytest.raises(ConfigError, match=message) as caught:
        load_config(write_lines(tmp_path / "c.jsonnet", [source]))
    assert "\n" not in str(caught.value)


def test_shipped_configs_are_found_by_name_from_anywhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config("gated_bidaf") == load_config("training_configs/gated_bidaf.jsonnet")
    with pytest.raises(ConfigError, match="did you mean 'gated_bidaf'"):
        load_config("gated_bidf")


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(ConfigError, match="'lstm' is taken"):
        Seq2SeqEncoder.register("lstm")(type("Other", (Seq2SeqEncoder,), {}))
    assert issubclass(Seq2SeqEncoder.by_name("lstm"), Registrable)


def test_a_plugin_keeps_a_name_that_one_of_our_newer_parts_has_too(monkeypatch):
    monkeypatch.setattr(Seq2SeqEncoder, "_parts", Seq2SeqEncoder.registered())
    monkeypatch.setattr(Seq2SeqEncoder, "_yielding", set(Seq2SeqEncoder._yielding))
    theirs = Seq2SeqEncoder.register("feed_forward")(type("Theirs", (Seq2SeqEncoder,), {}))
    assert Seq2SeqEncoder.by_name("feed_forward") is theirs
    with pytest.raises(ConfigError, match="'feed_forward' is taken"):
        Seq2SeqEncoder.register("feed_forward")(type("Another", (Seq2SeqEncoder,), {}))


def test_several_overrides_apply_in_order(tmp_path, mcrun):
    layers = ["{'trainer.num_epochs': 1, holdout: {by: 'tail'}}", "{holdout: null}", "{holdout: {fraction: 0.5}}"]
    mcrun("train", config_file(tmp_path), "-s", tmp_path / "run", *(part for each in layers for part in ("-o", each)))
    config = load_config(tmp_path / "run" / "config.json")
    assert (config["trainer"]["num_epochs"], config["holdout"]) == (
        1,
        {"fraction": 0.5, "by": "passage", "keep_related_together": True},
    )


def test_changing_a_type_that_was_defaulted_drops_its_keys():
    config = {"trainer": {"optimizer": {"lr": 1, "eps": 2}}}
    changed, same = (load_config(config, {"trainer.optimizer": {"type": name, "lr": 3}}) for name in ("sgd", "adam"))
    assert changed["trainer"]["optimizer"] == {"type": "sgd", "lr": 3}
    assert same["trainer"]["optimizer"] == {"type": "adam", "lr": 3, "eps": 2}


def test_the_overrides_know_every_default_type():
    kinds = [kind for kind in Registrable.__subclasses__() if kind.__module__.startswith("mc_plugins")]
    assert sorted(DEFAULT_TYPES.values()) == sorted(kind.default_type for kind in kinds if kind.default_type)
