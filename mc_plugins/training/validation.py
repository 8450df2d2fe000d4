"""Scoring the model in training, through the same predictor as `evaluate`."""

import dataclasses
from collections.abc import Sequence

from mc_plugins.inference.evaluation import Evaluation, run_evaluation
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.settings import Decoding, Scoring
from mc_plugins.inference.torch_network import TorchNetwork
from mc_plugins.training.preparation import Prepared
from mc_plugins.training.workers import Workers
from mc_plugins.types import Example, Json, Prediction, Span


def validate(prepared: Prepared, workers: Workers) -> tuple[Json, Decoding]:
    """The epoch's scores, and the decoding to save with these weights.

    The threshold is tuned when the model learns from labelled unanswerable questions. The score is calibrated
    only on a holdout of the training data, since a validation file is often the one that gets reported.
    """
    experiment, decoding = prepared.experiment, prepared.experiment.decoding
    network = TorchNetwork(prepared.model, workers.device)
    predictor = Predictor(experiment.featurizer, network, decoding).with_decoding(threshold=None)
    abstains = decoding.threshold is None and any(not example.answers for example in prepared.training.examples)
    if abstains:
        decoding = dataclasses.replace(decoding, threshold=0.0)
    metrics: Json = {}
    for name, examples in (("validation", prepared.validation), ("training", prepared.train_sample)):
        if examples:
            is_held_out = name == "validation"
            decoding, evaluation = evaluate_together(predictor, examples, experiment.scoring, workers).tuned(
                decoding,
                calibrate=is_held_out and not experiment.validation_data_path,
                abstain=is_held_out and abstains and any(not example.answers for example in examples),
            )
            metrics |= prefixed(name, evaluation)
    return metrics, decoding


def prefixed(name: str, evaluation: Evaluation) -> Json:
    return {f"{name}_{key}": value for key, value in evaluation.official().items()}


def evaluate_together(
    predictor: Predictor, examples: Sequence[Example], scoring: Scoring, workers: Workers
) -> Evaluation:
    """Each worker answers its own stretch of the examples, and all of them get every answer."""
    first, last = (len(examples) * rank // workers.count for rank in (workers.rank, workers.rank + 1))
    mine = run_evaluation(predictor, examples[first:last], scoring)
    shares = workers.gather([(dataclasses.astuple(p.best), p.log_probability, p.margin) for p in mine.predictions])
    predictions = [Prediction((Span(*best),), *rest) for share in shares for best, *rest in share]
    return Evaluation(examples, predictions, scoring.by_character)
