"""From a config to everything that its first step needs."""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from mc_plugins.backends.torch_network import torch_model
from mc_plugins.backends.torch_weights import distinct_state, load_state, round_frozen_tables
from mc_plugins.data.fingerprints import TRAINING, VALIDATION, fingerprints
from mc_plugins.data.readers.labelled import checksum, read_dataset
from mc_plugins.inference.loading import LoadedModel
from mc_plugins.inference.model_names import model_path
from mc_plugins.models import Model
from mc_plugins.sources.files import file_checksum
from mc_plugins.sources.locations import local_files
from mc_plugins.training.seeding import seed_all
from mc_plugins.training.settings import Experiment
from mc_plugins.training.training_set import TrainingSet, in_normal_form
from mc_plugins.types import Example, Json

T = TypeVar("T")

_CHARACTERS_A_QUESTION = 1000


class Splits(NamedTuple):
    train: list[Example]
    validation: list[Example]
    test: list[Example]

    def record(self) -> Json:
        """What tells this data from other data."""
        return {
            name: {"questions": len(examples), "sha256": checksum(examples)}
            for name, examples in self._asdict().items()
            if examples
        }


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


def read_splits(experiment: Experiment) -> Splits:
    train = read_dataset(experiment.train_data_path, experiment.dataset_reader).examples
    validation: list[Example] = []
    test: list[Example] = []
    if experiment.test_holdout:
        train, test = experiment.test_holdout.split(train)
    if experiment.holdout:
        train, validation = experiment.holdout.split(train)
    if experiment.validation_data_path:
        validation = read_dataset(experiment.validation_data_path, experiment.dataset_reader).examples
    return Splits(_spread(train, max(1, round(len(train) * experiment.training_filter.fraction))), validation, test)


def other_inputs(experiment: Experiment) -> dict[str, str]:
    """The locations of what a run reads only at its start: word vectors, and a model that is a file."""
    inputs = experiment.featurizer.source_files()
    if experiment.initial_model and (path := model_path(experiment.initial_model)):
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
        featurizer.restore(initial.predictor.featurizer.files())
        featurizer.extend(train)
    else:
        featurizer.fit(train)
    seed_all(experiment.random_seed)
    model = experiment.model(inputs=featurizer.inputs())
    if initial:
        load_state(model, distinct_state(torch_model(initial.predictor.network)), grow=True)
    round_frozen_tables(model, experiment.frozen_tables)
    negatives = experiment.data_loader.negatives if experiment.decoding.no_answer else None
    training = TrainingSet(train, featurizer, experiment.training_filter, negatives)
    sample = _train_sample(training.examples, experiment.trainer.train_sample)
    return Prepared(experiment, model, training, splits.validation, sample, splits.test)


def _train_sample(examples: Sequence[Example], count: int) -> list[Example]:
    """It holds no more text than that many SQuAD questions would, or long documents would take hours."""
    sample = _spread(examples, count)
    characters = max(1, sum(len(example.context) for example in sample))
    return _spread(sample, math.ceil(len(sample) * count * _CHARACTERS_A_QUESTION / characters))


def _spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
