"""The keys of a training config."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from mc_plugins.archive.tables import TableStorage
from mc_plugins.config import Lazy, Rate, build, complete, default_part
from mc_plugins.config.differences import defaulted_paths
from mc_plugins.data import DatasetReader, Featurizer
from mc_plugins.data.holdout import Holdout
from mc_plugins.errors import ConfigError
from mc_plugins.models import Model
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.training.callbacks import Callback
from mc_plugins.training.losses import Loss
from mc_plugins.training.optimizers import Optimizer
from mc_plugins.training.schedules import Schedule
from mc_plugins.types import Json


@dataclass(frozen=True)
class TrainingFilter:
    """Which questions are trained on: the config's `training_filter`. It never applies to validation.

    `fraction` keeps that share, spread evenly over the file. `max_answer_end` counts tokens from the start.
    """

    fraction: Annotated[float, Field(gt=0, le=1)] = 1.0
    max_passage_tokens: PositiveInt | None = None
    max_question_tokens: PositiveInt | None = None
    max_answer_end: PositiveInt | None = None


@dataclass(frozen=True)
class DataLoader:
    """How windows become steps: the config's `data_loader`.

    `batch_size` counts all workers together. A batch of more than `max_tokens` is run in pieces, which bounds
    memory and gives the same gradient (null: 8,192 on a CPU, and no bound on a GPU). With `decoding.no_answer`,
    each epoch draws `negatives` windows without the answer for each window with one.
    """

    batch_size: PositiveInt = 32
    max_tokens: PositiveInt | None = None
    negatives: NonNegativeFloat = 0.25


@dataclass(frozen=True)
class TrainerSettings:
    """The config's `trainer`.

    `callbacks` run after those that write the run's files and show its progress.
    `patience` stops after that many epochs without a better validation F1. `moving_average` is the decay of the
    weight average that is validated and saved. `train_sample` training questions are scored each epoch too.
    `pull_to_initial` moves the weights that share of the way back to where they started after each step, so that
    fine-tuning forgets less. `compile` trains through CUDA graphs, where the device and the model allow it.
    """

    num_epochs: PositiveInt = 10
    patience: PositiveInt | None = None
    loss: Loss = default_part("span")
    optimizer: Optimizer = default_part({"type": "adam", "lr": 0.001})
    learning_rate_scheduler: Schedule = default_part("constant")
    callbacks: list[Callback] = default_part([])
    moving_average: Rate | None = None
    pull_to_initial: Rate = 0.0
    grad_norm: PositiveFloat | None = None
    num_gradient_accumulation_steps: PositiveInt = 1
    train_sample: NonNegativeInt = 1000
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    compile: bool = False
    checkpoint_minutes: NonNegativeFloat = 3.0
    keep_checkpoints: Annotated[int, Field(ge=2)] = 2


@dataclass
class Experiment:
    """A whole config.

    Validation uses `validation_data_path` or a `holdout` of the training data; with neither, the last epoch is
    kept. `test_holdout` is set aside before that, chooses nothing, and is scored once at the end.
    `initial_model` is a MODEL to start from, whose featurizer and model the config must repeat.
    `frozen_tables` is how word vectors and other frozen tables are saved. They are rounded to it before training.
    """

    train_data_path: str
    model: Lazy[Model]
    validation_data_path: str | None = None
    holdout: Holdout | None = None
    test_holdout: Holdout | None = None
    dataset_reader: DatasetReader = default_part("auto")
    training_filter: TrainingFilter = field(default_factory=TrainingFilter)
    featurizer: Featurizer = default_part("words")
    decoding: Decoding = field(default_factory=Decoding)
    scoring: Scoring = field(default_factory=Scoring)
    data_loader: DataLoader = field(default_factory=DataLoader)
    trainer: TrainerSettings = field(default_factory=TrainerSettings)
    initial_model: str | None = None
    random_seed: Annotated[int, Field(ge=0, lt=2**32)] = 13
    frozen_tables: TableStorage = "fp32"

    spec: Json = field(init=False, repr=False)
    """The config with every default written out. It is what a run and its archive store."""
    defaulted: list[str] = field(init=False, repr=False)
    """The paths of the keys that the config did not give."""

    @classmethod
    def from_config(cls, config: Json) -> Self:
        """Builds every part, and so finds a config's mistakes before any data is read."""
        spec = complete(cls, config)
        experiment = build(cls, spec)
        experiment.spec, experiment.defaulted = spec, list(defaulted_paths(config, spec))
        if inputs := experiment.featurizer.inputs_before_fit():
            experiment.model(inputs=inputs)
        return experiment

    def with_spec(self, spec: Json) -> Self:
        return self if spec == self.spec else self.from_config(spec)

    def __post_init__(self) -> None:
        if self.trainer.patience and not (self.validation_data_path or self.holdout):
            raise ConfigError("trainer.patience needs something to validate on: give validation_data_path or holdout")
