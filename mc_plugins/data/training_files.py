"""The files that a config's `train_data_path` names."""

from dataclasses import dataclass

from pydantic import PositiveFloat

from mc_plugins.data.readers import DatasetReader
from mc_plugins.data.readers.answers.teacher_answers import with_teacher_answers
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.sources.downloads import locate
from mc_plugins.types import Example, Json


@dataclass(frozen=True)
class TrainingFile:
    """A member of a list under `train_data_path`.

    An epoch sees each of its questions `weight` times: 2 repeats the file, and 0.25 draws a new quarter of it each
    epoch. `dataset_reader` defaults to the config's. `teacher_answers` is a file that `mcrun distill` wrote for it.
    """

    path: str
    weight: PositiveFloat = 1.0
    dataset_reader: DatasetReader | None = None
    teacher_answers: str | None = None

    def read(self, default_reader: DatasetReader) -> list[Example]:
        reader = self.dataset_reader or default_reader
        examples = read_dataset(self.path, reader, labelled=not self.teacher_answers).examples
        return with_teacher_answers(examples, locate(self.teacher_answers).path) if self.teacher_answers else examples


def training_paths(config: Json) -> list[str]:
    """The paths in a config or a spec. Holdouts come from the first."""
    files = config.get("train_data_path")
    paths = [
        each.get("path") if isinstance(each, dict) else each for each in (files if isinstance(files, list) else [files])
    ]
    return [path for path in paths if isinstance(path, str)]
