"""From a config to everything that its first step needs."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence

from mc_plugins.backends.torch_network import torch_model
from mc_plugins.backends.torch_weights import round_frozen_tables
from mc_plugins.data.fingerprints import TRAINING, VALIDATION, fingerprints
from mc_plugins.data.text.editing import in_normal_form
from mc_plugins.errors import ConfigError
from mc_plugins.inference.loading import LoadedModel
from mc_plugins.inference.model_names import model_path
from mc_plugins.models import Model
from mc_plugins.sources.files import file_checksum
from mc_plugins.sources.locations import local_files
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.initial_weights import freeze
from mc_plugins.training.seeding import seed_all
from mc_plugins.training.splits import Splits, spread
from mc_plugins.training.training_set import TrainingSet
from mc_plugins.types import Example, Json

_CHARACTERS_A_QUESTION = 1000


@dataclasses.dataclass(frozen=True)
class Prepared:
    experiment: Experiment
    model: Model
    training: TrainingSet
    validation: list[Example]
    train_sample: list[Example]
    test: list[Example]

    @functools.cached_property
    def fingerprints(self) -> list[Json]:
        """Those of the training questions, and then of the validation questions if there are any."""
        uses = {TRAINING: self.training.examples, VALIDATION: self.validation}
        return [fingerprints(examples, use) for use, examples in uses.items() if examples]


def other_inputs(experiment: Experiment) -> dict[str, str]:
    """The locations of what a run reads only at its start: word vectors, and a model that is a file."""
    inputs = experiment.featurizer.source_files()
    if experiment.starting_point and (path := model_path(experiment.starting_point.path)):
        inputs["initial_model"] = str(path)
    return inputs


def input_checksums(experiment: Experiment) -> dict[str, str]:
    files = {name: local_files(location) for name, location in other_inputs(experiment).items()}
    return {name: file_checksum(paths[0]) for name, paths in files.items() if paths}


def prepare(
    experiment: Experiment,
    splits: Splits,
    featurizer_files: Mapping[str, bytes] | None = None,
    initial: LoadedModel | None = None,
) -> Prepared:
    """The vocabulary comes from a checkpoint's files, from the initial model, or from the training split alone."""
    featurizer, train = experiment.featurizer, in_normal_form(splits.train)
    if featurizer_files is not None:
        featurizer.restore(featurizer_files)
    elif initial:
        if type(featurizer) is not type(initial.predictor.featurizer):
            raise ConfigError(
                "featurizer: it must be of the same type as that of initial_model, whose vocabulary it takes"
            )
        featurizer.restore(initial.predictor.featurizer.files())
        featurizer.extend(train)
    else:
        featurizer.fit(train)
    seed_all(experiment.random_seed)
    model = experiment.model(inputs=featurizer.inputs())
    if initial and experiment.starting_point:
        experiment.starting_point.load(torch_model(initial.predictor.network), model)
    freeze(model, experiment.trainer.no_grad)
    round_frozen_tables(model, experiment.frozen_tables)
    negatives = experiment.data_loader.negatives if experiment.decoding.no_answer else None
    windows = experiment.trainer.loss.windows_per_question
    training = TrainingSet(
        train,
        featurizer,
        experiment.training_filter,
        negatives,
        splits.weights,
        windows,
        experiment.data_loader.answering_negatives,
    )
    sample = _train_sample(training.examples, experiment.trainer.train_sample)
    return Prepared(experiment, model, training, splits.validation, sample, splits.test)


def _train_sample(examples: Sequence[Example], count: int) -> list[Example]:
    """It holds no more text than that many SQuAD questions would, or long documents would take hours."""
    sample = spread(examples, count)
    characters = max(1, sum(len(example.context) for example in sample))
    return spread(sample, math.ceil(len(sample) * count * _CHARACTERS_A_QUESTION / characters))
