"""From a teacher, a student and data to the config of the student's run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeGuard

from mc_plugins.config.jsonnet import find_config, load_config
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data.readers import base, labelled
from mc_plugins.data.readers.answers.teacher_answers import with_teacher_answers
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.errors import ArchiveError, ConfigError
from mc_plugins.inference.model_data import reader_of
from mc_plugins.inference.model_names import model_path
from mc_plugins.inference.teaching import teach
from mc_plugins.runs.claiming import claimed
from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.names import TEACHER_ANSWERS
from mc_plugins.sources.muting import muted
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.finetuning import fitted_config, load_to_train
from mc_plugins.types import DeviceName, Example, Json


class _ModelStudent:
    """It goes on from its weights, as in fine-tuning."""

    def __init__(self, name: str, data: str, layers: Sequence[Json]) -> None:
        self._name, self._data, self._layers = name, data, layers
        self._loaded = load_to_train(name, layers)
        self.reader = self._loaded.data.reader(data)

    def config(self, examples: Sequence[Example]) -> Json:
        return fitted_config(self._name, self._loaded, self._data, examples, self._layers)


class _ConfigStudent:
    def __init__(self, name: str | Json, layers: Sequence[Json]) -> None:
        self._config, self._layers = load_config(name), layers
        self.reader = reader_of(apply_overrides(self._config, *layers).get("dataset_reader") or "auto")

    def config(self, examples: Sequence[Example]) -> Json:
        abstains = any(example.answers == () and example.teacher for example in examples)
        return apply_overrides(self._config, {"decoding.no_answer": True} if abstains else {}, *self._layers)


def taught_config(
    teacher: str,
    student: str | Json,
    data: str,
    folder: RunFolder,
    layers: Sequence[Json],
    *,
    answers: Path | None,
    recover: bool,
    force: bool,
    device: DeviceName,
) -> Json:
    """Has the teacher answer the data. All that can be checked is checked before that, since it may take hours."""
    path = answers or folder.path / TEACHER_ANSWERS
    taught = {
        "train_data_path": [{"path": data, "teacher_answers": str(path)}],
        "trainer.loss": {"type": "soft_targets"},
    }
    layers = [taught, *layers]
    learner = _ModelStudent(student, data, layers) if _is_model(student) else _ConfigStudent(student, layers)
    with muted(base.logger), muted(labelled.logger):  # Training reads the file again, and gives the notices then.
        examples = read_dataset(data, learner.reader, labelled=False).examples
    Experiment.from_config(learner.config(examples))
    with claimed(folder, recover, force):
        teach(teacher, examples, path, device, replace=force and answers is None)
    return learner.config(with_teacher_answers(examples, path))


def _is_model(student: str | Json) -> TypeGuard[str]:
    if isinstance(student, dict) or student.endswith((".jsonnet", ".json")):
        return False
    try:
        model_path(student)
    except ArchiveError as not_a_model:
        try:
            find_config(student)
        except ConfigError as not_a_config:
            raise ConfigError(f"the student is neither a model nor a config. {not_a_model}. {not_a_config}") from None
        return False
    return True
