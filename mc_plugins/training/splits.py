"""Reading a config's data, and dividing it into what is trained, validated and tested on."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from mc_plugins.data.readers.labelled import checksum, read_dataset
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.files import file_checksum
from mc_plugins.training.experiment import Experiment
from mc_plugins.types import Example, Json

logger = logging.getLogger(__name__)


class Splits(NamedTuple):
    """`weights` has the weight of each training example. `teacher_checksum` covers the files of a teacher's answers."""

    train: list[Example]
    validation: list[Example]
    test: list[Example]
    weights: list[float]
    teacher_checksum: str | None

    def record(self) -> Json:
        """What tells this data from other data."""
        record: Json = {}
        for name, examples in (("train", self.train), ("validation", self.validation), ("test", self.test)):
            if examples:
                record[name] = {"questions": len(examples), "sha256": checksum(examples)}
            if taught := sum(example.is_labelled_by_teacher for example in examples):
                record[name]["labelled_by_teacher"] = taught
        if self.teacher_checksum:
            record["train"]["teacher_sha256"] = self.teacher_checksum
        return record


def read_splits(experiment: Experiment) -> Splits:
    files, reader = experiment.training_files, experiment.dataset_reader
    by_file = [file.read(reader) for file in files]
    held: dict[str, list[Example]] = {"test": [], "validation": []}
    for name, holdout in (("test", experiment.test_holdout), ("validation", experiment.holdout)):
        if holdout is None:
            continue
        by_file[0], held[name] = holdout.split(by_file[0])
        for index, file in enumerate(files[1:], start=1):
            before, by_file[index] = len(by_file[index]), holdout.unrelated(by_file[index], held[name])
            if dropped := before - len(by_file[index]):
                logger.info(
                    "%s: left out %s questions that would give away the %s set", file.path, f"{dropped:,}", name
                )
    for name, path in (("test", experiment.test_data_path), ("validation", experiment.validation_data_path)):
        if path:
            held[name] = read_dataset(path, reader).examples
    if any(example.is_labelled_by_teacher for example in held["validation"]):
        logger.warning("validation has no gold answers, so its scores measure agreement with the teacher, not accuracy")
    by_file = [spread(each, max(1, round(len(each) * experiment.training_filter.fraction))) for each in by_file]
    taught_by = [locate(file.teacher_answers).path for file in files if file.teacher_answers]
    return Splits(
        train=[example for examples in by_file for example in examples],
        validation=held["validation"],
        test=[example for example in held["test"] if not example.is_labelled_by_teacher],
        weights=[file.weight for file, examples in zip(files, by_file, strict=True) for _ in examples],
        teacher_checksum=file_checksum(*taught_by) if taught_by else None,
    )


def spread[T](items: Sequence[T], count: int) -> list[T]:
    """At most `count` of the items, evenly spaced."""
    count = min(count, len(items))
    return [items[index * len(items) // count] for index in range(count)]
