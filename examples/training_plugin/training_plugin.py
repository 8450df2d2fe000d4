"""An example plugin: a loss, a callback that logs to MLflow, a metric and an augmentation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from overrides import override
from pydantic import NonNegativeFloat
from torch import Tensor

from mc_plugins import Example, Prediction
from mc_plugins.config import Probability
from mc_plugins.data import Augmentation, Edit
from mc_plugins.training.callbacks import Callback, Epoch, RunState
from mc_plugins.training.losses import Loss, Positions
from mc_plugins.training.metrics import Metric


@Loss.register("confidence_penalty")
class ConfidencePenalty(Loss):
    """The span loss, minus `strength` times the entropy of the model's own probabilities."""

    def __init__(self, strength: NonNegativeFloat = 0.1) -> None:
        self.strength = strength

    @override
    def __call__(self, positions: Positions, targets: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        log_chances = positions.logits.log_softmax(-1)
        cross_entropy = -log_chances.gather(-1, targets["span"].unsqueeze(-1)).sum((1, 2))
        entropy = -(log_chances.exp() * log_chances).sum((1, 2))
        return {"loss": cross_entropy - self.strength * entropy, "entropy": entropy}


@Callback.register("mlflow_sqlite")
class MlflowLogger(Callback):
    """Logs each epoch to the MLflow store in the file `database`. A resumed run goes on in the same MLflow run."""

    def __init__(self, database: str = "mlflow.db") -> None:
        self.address = f"sqlite:///{Path(database).resolve()}"
        self.run_id: str | None = None

    @override
    def on_start(self, run: RunState) -> None:
        from mlflow import MlflowClient  # Imported here, since mcrun imports every installed plugin.

        self.client = MlflowClient(self.address)
        self.run_id = self.run_id or self.client.create_run("0", run_name=run.folder.path.name).info.run_id

    @override
    def on_epoch(self, run: RunState, epoch: Epoch) -> None:
        for name, value in epoch.metrics.numbers().items():
            self.client.log_metric(str(self.run_id), name, value, step=epoch.metrics.epoch)

    @override
    def on_end(self, run: RunState) -> None:
        if run.is_finished:
            self.client.set_terminated(str(self.run_id))

    @override
    def state_dict(self) -> dict[str, Any]:
        return {"run_id": self.run_id}

    @override
    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.run_id = state["run_id"]


@Metric.register("gold_overlap")
class GoldOverlap(Metric):
    """The percentage of predictions that share a character with a gold answer, or that rightly abstain."""

    @override
    def __call__(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> float:
        hits = 0
        for example, prediction in zip(examples, predictions, strict=True):
            best = prediction.best
            golds = [(start, start + len(text)) for text, start in example.answers or () if start is not None]
            if best.start is None or best.end is None:
                hits += not example.answers
            else:
                hits += any(start < best.end and best.start < end for start, end in golds)
        return 100 * hits / len(examples)


@Augmentation.register("other_numbers")
class OtherNumbers(Augmentation):
    """Replaces the passage's numbers, unless the question has them too, so that a model cannot learn them by heart."""

    def __init__(self, probability: Probability = 0.5) -> None:
        self.probability = probability

    @override
    def passage_edits(self, example: Example, rng: Random) -> Iterable[Edit]:
        for number in re.finditer(r"\b[1-9]\d*\b", example.context):
            if number[0] not in example.question and rng.random() < self.probability:
                yield Edit(number.start(), number.end(), str(int(number[0]) + rng.randint(1, 20)))
