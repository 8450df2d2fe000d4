"""A whole config, checked and built."""

from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field

from mc_plugins.archive.tables import TableStorage
from mc_plugins.config import Lazy, build, complete, default_part
from mc_plugins.config.differences import defaulted_paths
from mc_plugins.config.mistakes import Mistakes
from mc_plugins.data import Augmentation, DatasetReader, Featurizer
from mc_plugins.data.holdout import Holdout
from mc_plugins.data.training_files import TrainingFile
from mc_plugins.errors import near_miss
from mc_plugins.models import Model
from mc_plugins.runs.metrics import OFFICIAL_METRICS
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.training.callbacks import Callback
from mc_plugins.training.initial_weights import InitialModel
from mc_plugins.training.metrics import Metric
from mc_plugins.training.settings import DataLoader, TrainerSettings, TrainingFilter
from mc_plugins.types import Json


@dataclass
class Experiment:
    """A whole config.

    `train_data_path` is a file or a list of them. Validation uses `validation_data_path` or a `holdout` of the first
    training file; with neither, the last epoch is kept. `test_data_path`, or a `test_holdout` that is set aside first,
    is scored once at the end. `initial_model` is a MODEL to start from, whose featurizer the config must repeat.
    `frozen_tables` is how word vectors and other frozen tables are saved. They are rounded to it before training.
    """

    train_data_path: str | list[str | TrainingFile]
    model: Lazy[Model]
    validation_data_path: str | None = None
    test_data_path: str | None = None
    holdout: Holdout | None = None
    test_holdout: Holdout | None = None
    dataset_reader: DatasetReader = default_part("auto")
    training_filter: TrainingFilter = field(default_factory=TrainingFilter)
    augmentations: list[Augmentation] = default_part([])
    featurizer: Featurizer = default_part("words")
    decoding: Decoding = field(default_factory=Decoding)
    scoring: Scoring = field(default_factory=Scoring)
    data_loader: DataLoader = field(default_factory=DataLoader)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    initial_model: str | InitialModel | None = None
    random_seed: Annotated[int, Field(ge=0, lt=2**32)] = 13
    frozen_tables: TableStorage = "fp32"

    spec: Json = field(init=False, repr=False)
    """The config with every default written out. It is what a run and its archive store."""
    defaulted: list[str] = field(init=False, repr=False)
    """The paths of the keys that the config did not give."""

    @classmethod
    def from_config(cls, config: Json) -> Self:
        """Builds every part, and so finds a config's mistakes before any data is read."""
        mistakes = Mistakes()
        with mistakes.noted():
            spec = complete(cls, config)
        with mistakes.noted():
            experiment = build(cls, config)
        with mistakes.noted():
            featurizer = _featurizer_of(config) if mistakes else experiment.featurizer
            if "model" in config and (inputs := featurizer.inputs_before_fit()):
                build(Model, config["model"], "model", inputs=inputs)
        mistakes.raise_any()
        experiment.spec, experiment.defaulted = spec, list(defaulted_paths(config, spec))
        _check_agreement(experiment)
        return experiment

    def with_spec(self, spec: Json) -> Self:
        return self if spec == self.spec else self.from_config(spec)

    @property
    def training_files(self) -> list[TrainingFile]:
        files = [self.train_data_path] if isinstance(self.train_data_path, str) else self.train_data_path
        return [TrainingFile(each) if isinstance(each, str) else each for each in files]

    @property
    def starting_point(self) -> InitialModel | None:
        return InitialModel(self.initial_model) if isinstance(self.initial_model, str) else self.initial_model

    @property
    def named_metrics(self) -> dict[str, Metric]:
        specs = self.spec["trainer"]["metrics"]
        return {metric.name or spec["type"]: metric for metric, spec in zip(self.trainer.metrics, specs, strict=True)}


def _check_agreement(experiment: Experiment) -> None:
    """The mistakes that lie between keys."""
    trainer, mistakes = experiment.trainer, Mistakes()
    if not experiment.training_files:
        mistakes.add("train_data_path", "give at least one file")
    if experiment.test_data_path and experiment.test_holdout:
        mistakes.add("test_data_path", "give this or test_holdout, not both")
    if trainer.loss.needs_teacher and not any(file.teacher_answers for file in experiment.training_files):
        mistakes.add("trainer.loss", "it needs a training file with teacher_answers, which mcrun distill writes")
    names = [*OFFICIAL_METRICS, *experiment.named_metrics]
    if len(set(names)) < len(OFFICIAL_METRICS) + len(trainer.metrics):
        mistakes.add("trainer.metrics", f"each needs a name of its own, other than {', '.join(OFFICIAL_METRICS)}")
    sign, name = trainer.validation_metric[:1], trainer.validation_metric[1:]
    if sign not in ("+", "-"):
        mistakes.add("trainer.validation_metric", "start it with + if higher is better, or with - if lower is")
    elif name == "loss" and name not in names:
        mistakes.add("trainer.validation_metric", "no loss is computed on validation data; use '+f1'")
    elif name not in names:
        known = f"Known: {', '.join(names)}, and any that trainer.metrics lists."
        mistakes.add("trainer.validation_metric", f"the run has no metric '{name}'{near_miss(name, names)} {known}")
    hooks = [name for name in dir(Callback) if name.startswith("on_")]
    for index, callback in enumerate(trainer.callbacks):
        for method in dir(type(callback)):
            if method.startswith("on_") and method not in hooks:
                mistakes.add(f"trainer.callbacks[{index}]", f"{method} is never called. Hooks: {', '.join(hooks)}.")
    needing_validation = {
        "patience": trainer.patience,
        "metrics": trainer.metrics and not (experiment.test_data_path or experiment.test_holdout),
        "learning_rate_scheduler": trainer.learning_rate_scheduler.needs_validation,
        "callbacks": any(callback.needs_validation for callback in trainer.callbacks),
    }
    for key, is_needed in needing_validation.items():
        if is_needed and not (experiment.validation_data_path or experiment.holdout):
            mistakes.add("", f"trainer.{key} needs something to validate on: give validation_data_path or holdout")
    mistakes.raise_any()


def _featurizer_of(config: Json) -> Featurizer:
    return build(Featurizer, config.get("featurizer") or {}, "featurizer")  # type: ignore[type-abstract]
