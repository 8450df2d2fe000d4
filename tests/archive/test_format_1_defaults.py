import pytest

from mc_plugins.archive.migrations.format_1_defaults import complete_spec
from mc_plugins.config import complete
from mc_plugins.config.differences import differences
from mc_plugins.config.jsonnet import load_config
from mc_plugins.sources.locations import CONFIGS
from mc_plugins.training.experiment import Experiment

PAPERS = sorted(path.relative_to(CONFIGS).as_posix() for path in CONFIGS.glob("papers/*/*.jsonnet"))


@pytest.mark.parametrize("name", PAPERS)
def test_old_and_new_runs_of_a_papers_config_differ_in_the_step_alone(name):
    config = load_config(name)
    assert list(differences(complete_spec(config), complete(Experiment, config))) == [("trainer.compile", False, True)]


def test_our_encoders_inside_a_plugins_part_get_their_defaults_too():
    block = {"type": "of_a_plugin", "cell": "lstm", "layers": [{"type": "gru", "hidden_size": 2}]}
    spec = complete_spec({"model": {"question_encoder": block}})
    layers = [{"type": "gru", "hidden_size": 2, "bidirectional": True}]
    assert spec["model"]["question_encoder"] == block | {"layers": layers}
