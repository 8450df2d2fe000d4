import pytest
import torch
from samples import BRIDGE, config_file, learner_for, quick_config

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive
from mc_plugins.backends.torch_network import TorchNetwork
from mc_plugins.config.jsonnet import load_config
from mc_plugins.inference.loading import load_on_torch
from mc_plugins.inference.predictor import Predictor
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.preparation import prepare
from mc_plugins.training.splits import read_splits
from mc_plugins.types import Question

LSTM = {"type": "lstm", "hidden_size": 6}
PLAIN = {"model.passage_encoder": [{"type": "shared", "name": "highway"}, LSTM], "trainer.num_epochs": 1}
GATED = PLAIN | {"model.passage_encoder": [{"type": "shared", "name": "highway"}, "question_gate", LSTM]}
MOVED = [[r"^passage_encoder\.parts\.1\.", "passage_encoder.parts.2."]]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    mc_plugins.train(quick_config(PLAIN), folder, device="cpu")
    return folder


def weights_of(run):
    return Archive.read(run / "model.tar.gz").only_network.tensors


def test_a_gate_is_put_before_a_trained_lstm_and_trained_alone(trained, tmp_path, mcrun):
    start = {"initial_model": {"path": trained, "rename": MOVED}, "trainer.no_grad": [r"^(?!passage_encoder.parts.1)"]}
    result = mcrun("train", config_file(tmp_path, GATED | start), "-s", tmp_path / "run")
    assert result.json["best_epoch"] == 0
    old, new = weights_of(trained), weights_of(tmp_path / "run")
    for name, tensor in old.items():
        assert (new.pop(name.replace("passage_encoder.parts.1.", "passage_encoder.parts.2.")) == tensor).all()
    assert len(new) == 3
    assert new["passage_encoder.parts.1.from_token.bias"].any()
    log = (tmp_path / "run" / "out.log").read_text()
    assert "passage_encoder.parts.2, interaction, head; fresh: passage_encoder.parts.1\n" in log
    assert "frozen: embedder, question_encoder, passage_encoder.parts.2, interaction, head\n" in log


def test_only_what_is_picked_is_loaded_but_word_vectors_come_with_the_vocabulary(trained, tmp_path):
    start = {"path": trained, "pick": ["^head"], "skip": [r"\.end\."]}
    still = {"trainer.optimizer": {"type": "sgd", "lr": 1e-30}, "trainer.moving_average": None, "random_seed": 1}
    mc_plugins.train(quick_config(PLAIN | still | {"initial_model": start}), tmp_path, device="cpu")
    old, new = weights_of(trained), weights_of(tmp_path)
    kept = {name for name in old if (old[name] == new[name]).all()}
    assert kept == {name for name in old if name.startswith("head") and ".end." not in name} | {
        "embedder.parts.1.vectors"
    }


@pytest.mark.parametrize(
    ("start", "others", "message"),
    [
        ({}, {}, "only the saved weights have passage_encoder.parts.1.directions"),
        (
            {"pick": ["hed"]},
            {},
            "initial_model.pick: 'hed' matches no weight. Their names start with: embedder.parts.0",
        ),
        ({"skip": ["hed"]}, {}, "initial_model.skip: 'hed' matches no weight"),
        ({"rename": [["hed", "x"]]}, {}, "initial_model.rename: 'hed' matches no weight"),
        ({"rename": [["^head.start", "head.end"]]}, {}, "would both become head.end.weight"),
        ({"rename": [["^head", r"\3"]]}, {}, "is no replacement"),
        (
            {"rename": MOVED},
            {"trainer.no_grad": ["head", "lstm_layer"]},
            "trainer.no_grad: 'lstm_layer' matches no weight",
        ),
        ({"rename": MOVED}, {"trainer.no_grad": [""]}, "it freezes every weight"),
        ({"rename": MOVED}, {"trainer.optimizer.parameter_groups": [[["hed"], {"lr": 1}]]}, "[0]: 'hed' matches no"),
    ],
)
def test_a_pattern_that_does_not_fit_is_refused_before_training(trained, start, others, message, tmp_path, mcrun):
    config = config_file(tmp_path, GATED | others | {"initial_model": {"path": trained, **start}})
    assert message in mcrun("train", config, "-s", tmp_path / "run").error
    assert message in mcrun("train", config, "--dry-run").error
    assert not (tmp_path / "run").exists()


def test_each_group_steps_at_its_own_rate_under_the_schedule():
    groups = [[["^head.start"], {"lr": 0.4}], [["^head", "passage_encoder.parts.0"], {"lr": 0.2}]]
    changes = {"optimizer": {"type": "sgd", "lr": 0.1, "parameter_groups": groups}, "learning_rate_scheduler": "linear"}
    learner, samples = learner_for(load_config(quick_config(), {"trainer": changes}))
    before = {name: each.detach().clone() for name, each in learner.model.named_parameters()}
    learner.step_on_samples(samples[:4], 2, 4)
    for name, parameter in learner.model.named_parameters():
        # The highway is matched by its name in the passage's encoder, and listed under the question's.
        rate = 0.4 if "head.start" in name else 0.2 if name.startswith(("head", "question_encoder.parts.0")) else 0.1
        torch.testing.assert_close(parameter.detach(), before[name] - rate / 2 * parameter.grad, atol=1e-7, rtol=1e-6)


def test_a_model_that_is_widened_for_a_new_embedder_starts_with_its_old_logits(tmp_path):
    config = testing.tiny_config("fast", {"trainer.num_epochs": 1})
    mc_plugins.train(config, tmp_path, device="cpu")
    changes = {"featurizer.layout": True, "model.embedder": [*config["model"]["embedder"], "layout"]}
    start = {"path": str(tmp_path), "widen": [r"^question_encoder\.parts\.0\..*weight$"]}
    old = load_on_torch(tmp_path, device="cpu")
    experiment = Experiment.from_config(load_config(config, changes | {"initial_model": start}))
    wide = prepare(experiment, read_splits(experiment), initial=old).model.eval()
    new = Predictor(experiment.featurizer, TorchNetwork(wide, torch.device("cpu")), old.predictor.decoding)
    before, after = (next(each.answer_all([Question("When?", (BRIDGE,))])) for each in (old.predictor, new))
    assert after.margin == pytest.approx(before.margin, abs=1e-5)
