"""The sections of a config that only training reads."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from mc_plugins.config import Rate, Regex, default_part
from mc_plugins.training.callbacks import Callback
from mc_plugins.training.losses import Loss
from mc_plugins.training.metrics import Metric
from mc_plugins.training.optimizers import Optimizer
from mc_plugins.training.schedules import Schedule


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
    each epoch draws `negatives` windows without the answer for each window with one. A passage that has its own
    answer to a question is no negative for it, unless `answering_negatives` is true.
    """

    batch_size: PositiveInt = 32
    max_tokens: PositiveInt | None = None
    negatives: NonNegativeFloat = 0.25
    answering_negatives: bool = False


@dataclass(frozen=True)
class TrainerSettings:
    """The config's `trainer`.

    `validation_metric` picks the best epoch: `f1`, `exact_match` or one of `metrics`, after `+` if higher is better and
    `-` if lower is. `patience` stops after that many epochs without a better one. `callbacks` run after the default
    ones, `tensorboard` and `progress_bar`. `no_grad` freezes the weights whose names match any of its regular
    expressions. `moving_average` is the decay of the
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
    enable_default_callbacks: bool = True
    metrics: list[Metric] = default_part([])
    validation_metric: str = "+f1"
    no_grad: list[Regex] = field(default_factory=list)
    moving_average: Rate | None = None
    pull_to_initial: Rate = 0.0
    grad_norm: PositiveFloat | None = None
    num_gradient_accumulation_steps: PositiveInt = 1
    train_sample: NonNegativeInt = 1000
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    compile: bool = True
    checkpoint_minutes: NonNegativeFloat = 3.0
    keep_checkpoints: Annotated[int, Field(ge=2)] = 2
