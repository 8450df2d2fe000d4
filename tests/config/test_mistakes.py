import pytest
from samples import quick_config

from mc_plugins.errors import ConfigError
from mc_plugins.training.experiment import Experiment


def mistakes_of(overrides):
    with pytest.raises(ConfigError) as caught:
        Experiment.from_config(quick_config(overrides))
    return str(caught.value)


def test_all_mistakes_are_listed_at_once_and_each_once():
    message = mistakes_of(
        {
            "trainer": {"num_epoch": 1, "grad_norm": -1, "optimizer": "adamm"},
            "model.head.end_encoder": [{"type": "lstm", "hiden_size": 2}, {"type": "dropout", "rate": 2}],
            "model.passage_encoder.1.gated.hidden_size": 5,
        }
    )
    first, *lines = message.splitlines()
    assert first == "the config has 6 mistakes:"
    assert sorted(line.split(":")[0].strip() for line in lines) == [
        "model.head.end_encoder[0].hiden_size",
        "model.head.end_encoder[1].rate",
        "model.passage_encoder[1]",
        "trainer.grad_norm",
        "trainer.num_epoch",
        "trainer.optimizer",
    ]


@pytest.mark.parametrize(
    ("overrides", "advice"),
    [
        ({"model.shared.lstm.input_size": 200}, "input widths are inferred"),
        ({"model.shared.lstm.num_layers": 2}, "list the layer that many times"),
        ({"dataset_reader.token_indexers": {}}, "'featurizer'"),
        ({"trainer.cuda_device": 0}, "--device"),
        ({"data_loader.batch_sampler": {}}, "data_loader.batch_size"),
        ({"model.type": "bidaf"}, "'allennlp_bidaf'"),
        ({"trainer.learning_rate_scheduler": {"type": "reduce_on_plateau", "mode": "max"}}, "validation_metric"),
    ],
)
def test_a_key_of_allennlps_gets_its_equivalent_and_no_near_miss(overrides, advice):
    message = mistakes_of(overrides)
    assert ("AllenNLP" in message, advice in message, "did you mean" in message) == (True, True, False)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"trainer.validation_metric": "-loss"}, "no loss is computed on validation data"),
        ({"trainer.validation_metric": "+f2"}, "the run has no metric 'f2'"),
        ({"trainer.validation_metric": "-calibration_error"}, "the run has no metric 'calibration_error'"),
        ({"trainer.validation_metric": "f1"}, "start it with +"),
        ({"trainer.metrics": ["bleu"]}, "unknown Metric 'bleu'"),
        ({"trainer.metrics": ["calibration_error"] * 2}, "a name of its own"),
        ({"trainer.loss": "soft_targets"}, "needs a training file with teacher_answers"),
        ({"trainer.no_grad": ["(lstm"]}, "trainer.no_grad: should be a regular expression"),
        ({"train_data_path": []}, "give at least one file"),
        ({"train_data_path": [{"path": "a.json", "weight": 0}]}, "train_data_path[0].weight: should be greater than 0"),
        ({"test_data_path": "a.json", "test_holdout": {}}, "not both"),
        ({"validation_data_path": None, "trainer.learning_rate_scheduler": "reduce_on_plateau"}, "to validate on"),
        ({"trainer.optimizer.parameter_groups": [[["a"], {"rate": 1}]]}, "a group can set lr, "),
        ({"trainer.optimizer.parameter_groups": [[["a"], {"lr": -1}]]}, "parameter_groups[0].lr: should be greater"),
    ],
)
def test_a_mistake_in_a_training_key_is_refused_before_any_data_is_read(overrides, message):
    assert message in mistakes_of(overrides)
