import pytest
import torch
from samples import quick_config

from mc_plugins.training.experiment import Experiment

ONE_WAY, TWO_WAY = {"type": "lstm", "hidden_size": 4, "bidirectional": False}, {"type": "gru", "hidden_size": 2}
MASK = torch.tensor([[True, True, True, False]])


def model_with(question_encoder):
    parts = {
        "question_encoder": question_encoder,
        "passage_encoder": [],
        "interaction": "question_gate",
        "head": "pointer",
    }
    experiment = Experiment.from_config(quick_config({"model": parts}))
    return experiment.model(inputs=experiment.featurizer.inputs())


@pytest.mark.parametrize(
    ("encoder", "tokens"),
    [
        (ONE_WAY, [2, 2, 2, 2]),
        (TWO_WAY, [2, 2, 0, 0]),
        ([TWO_WAY, {"type": "residual", "encoder": ONE_WAY}, "layer_norm"], [2, 2, 2, 2]),
        ([ONE_WAY, {"type": "linear", "output_dim": 2}], [2, 2]),
        ({"type": "concat", "branches": [TWO_WAY, ONE_WAY]}, [2, 2, 0, 0, 2, 2, 2, 2]),
    ],
)
def test_each_feature_of_the_default_summary_has_read_the_whole_question(encoder, tokens):
    states = torch.randn(1, 4, len(tokens))
    expected = [states[0, token, feature].item() for feature, token in enumerate(tokens)]
    assert model_with(encoder).summary(states, MASK)[0].tolist() == expected
