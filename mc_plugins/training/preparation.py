"""From a config to everything that its first step needs."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from mc_plugins.config import build
from mc_plugins.data.readers.labelled import checksum, read_dataset
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.sources.files import file_checksum
from mc_plugins.inference.loading import LoadedModel, model_path
from mc_plugins.backends.torch_network import distinct_state, load_state, torch_model
from mc_plugins.sources.locations import local_files
from mc_plugins.models import Model
from mc_plugins.training.samples import TrainingSet, in_normal_form
from mc_plugins.training.seeding import seed_all
from mc_plugins.training.settings import Experiment
from mc_plugins.types import Example, Json

T = TypeVar("T")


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


def check_experiment(config: Json) -> Experiment:
    """Builds every part. A word model's widths do not depend on its vocabulary, so it is built on an empty one."""
    experiment = build(Experiment, config)
    if isinstance(experiment.featurizer, WordFeaturizer):
        experiment.model(inputs=experiment.featurizer.inputs())
    return experiment


def read_splits(experiment: Experiment, recorded: Json | None = None) -> Splits:
    """`recorded` is what the run's folder says of its data, if it has begun."""
    train = read_dataset(experiment.train_data_path, experiment.dataset_reader).examples
    validation: list[Example] = []
    test: list[Example] = []
    if experiment.test_holdout:
        train, test = experiment.test_holdout.split(train)
    if experiment.holdout:
        train, validation = experiment.holdout.split(train, (recorded or {}).get("validation", {}).get("sha256"))
    if experiment.validation_data_path:
        validation = read_dataset(experiment.validation_data_path, experiment.dataset_reader).examples
    return Splits(_spread(train, max(1, round(len(train) * experiment.training_filter.fraction))), validation, test)


def other_inputs(experiment: Experiment) -> dict[str, str]:
    """The locations of what a run reads only at its start: word vectors, and a model that is a file."""
    featurizer, inputs = experiment.featurizer, {}
    if isinstance(featurizer, WordFeaturizer) and featurizer.vector_file:
        inputs["vectors"] = featurizer.vector_file.path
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
        load_state(model, distinct_state(torch_model(initial.predictor.network, "fine-tuning")), grow=True)
    negatives = experiment.data_loader.negatives if experiment.decoding.no_answer else None
    training = TrainingSet(train, featurizer, experiment.training_filter, negatives)
    # The sample holds no more text than that many SQuAD questions would, or long documents would take hours.
    sample = _spread(training.examples, experiment.trainer.train_sample)
    size = sum(len(example.context) for example in sample)
    sample = _spread(sample, -(-len(sample) * 1000 * experiment.trainer.train_sample // max(size, 1)))
    return Prepared(experiment, model, training, splits.validation, sample, splits.test)


def _spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
