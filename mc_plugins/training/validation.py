"""Scoring the model in training, through the same predictor as `evaluate`."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from mc_plugins.backends.runtime import DEFAULT_BATCH_SIZE
from mc_plugins.backends.torch_network import TorchNetwork, to_tensors
from mc_plugins.inference.evaluation import Evaluation, questions_of, run_evaluation
from mc_plugins.inference.passages import KnownPassages
from mc_plugins.inference.predictor import Predictor, take_work
from mc_plugins.runs.metrics import Figures
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.training.metrics import figures_of
from mc_plugins.training.preparation import Prepared
from mc_plugins.training.processes.workers import Workers
from mc_plugins.types import Example, Prediction, Span

# Answering keeps nothing for a backward pass, so this many training batches fit where one did.
_TRAINING_BATCHES_IN_A_PASS = 4


class Validated(NamedTuple):
    """An epoch's scores, the decoding to save with its weights, and its answers to the validation questions."""

    validation: Figures | None
    training: Figures | None
    decoding: Decoding
    spans: list[Span]


class Validator:
    """With `resident`, each set of questions is collated once and stays on the device."""

    def __init__(self, prepared: Prepared, workers: Workers, resident: bool) -> None:
        self._prepared = prepared
        self._workers = workers
        self._resident: dict[str, _ResidentQuestions] | None = {} if resident else None

    def validate(self) -> Validated:
        """The threshold is tuned when the model learns from labelled unanswerable questions.

        The score is calibrated only on a holdout of the training data, since a validation file is often the one
        that gets reported, and only on gold answers.
        """
        prepared = self._prepared
        experiment, decoding = prepared.experiment, prepared.experiment.decoding
        abstains = decoding.threshold is None and any(not example.answers for example in prepared.training.examples)
        if abstains:
            decoding = dataclasses.replace(decoding, threshold=0.0)
        validation, training, spans = None, None, []
        if prepared.validation:
            is_taught = any(example.is_labelled_by_teacher for example in prepared.validation)
            decoding, evaluation = self._evaluate("validation", prepared.validation).tuned(
                decoding,
                calibrate=not (experiment.validation_data_path or is_taught),
                abstain=abstains and any(not example.answers for example in prepared.validation),
            )
            validation = figures_of(evaluation, experiment.named_metrics)
            spans = [each.best for each in evaluation.predictions]
        if prepared.train_sample:
            evaluation = self._evaluate("training", prepared.train_sample)
            training = Figures(**evaluation.tuned(decoding, calibrate=False, abstain=False)[1].official())
        return Validated(validation, training, decoding, spans)

    def _evaluate(self, name: str, examples: Sequence[Example]) -> Evaluation:
        experiment, workers = self._prepared.experiment, self._workers
        network = TorchNetwork(self._prepared.model, workers.device)
        decoding = dataclasses.replace(experiment.decoding, threshold=None)
        if self._resident is None:
            predictor = Predictor(experiment.featurizer, network, decoding)
            return evaluate_together(predictor, examples, experiment.scoring, workers)
        if name not in self._resident:
            loader = experiment.data_loader
            rows = DEFAULT_BATCH_SIZE if loader.max_tokens else _TRAINING_BATCHES_IN_A_PASS * loader.batch_size
            predictor = Predictor(experiment.featurizer, network, decoding, rows)
            self._resident[name] = _ResidentQuestions(predictor, network, _share(examples, workers), experiment.scoring)
        return _gathered(self._resident[name].answer(), examples, experiment.scoring, workers)


class _ResidentQuestions:
    def __init__(
        self, predictor: Predictor, network: TorchNetwork, examples: Sequence[Example], scoring: Scoring
    ) -> None:
        self._predictor = predictor
        self._network = network
        passages: KnownPassages = {}
        self._jobs = [predictor.prepare(each, 1, passages, scoring.cut_passages) for each in questions_of(examples)]
        self._batches = []
        for work in predictor.batched(take_work(self._jobs)):
            batch = predictor.collate(work)
            self._batches.append((work, batch["passage_mask"], to_tensors(batch, network.device)))

    def answer(self) -> list[Prediction]:
        for job in self._jobs:
            job.readings.clear()
        # Every pass is queued before the first result is read.
        logits = [self._network.logits(tensors) for _, _, tensors in self._batches]
        for (work, mask, _), both in zip(self._batches, logits, strict=True):
            self._predictor.take(work, mask, *both.cpu().numpy())
        return [self._predictor.finish(job) for job in self._jobs]


def evaluate_together(
    predictor: Predictor, examples: Sequence[Example], scoring: Scoring, workers: Workers
) -> Evaluation:
    """Each worker answers its own stretch of the examples, and all of them get every answer."""
    mine = run_evaluation(predictor, _share(examples, workers), scoring)
    return _gathered(mine.predictions, examples, scoring, workers)


def _share(examples: Sequence[Example], workers: Workers) -> Sequence[Example]:
    first, last = (len(examples) * rank // workers.count for rank in (workers.rank, workers.rank + 1))
    return examples[first:last]


def _gathered(
    mine: Sequence[Prediction], examples: Sequence[Example], scoring: Scoring, workers: Workers
) -> Evaluation:
    if workers.count == 1:
        return Evaluation(examples, mine, scoring.by_character)
    shares = workers.gather([(dataclasses.astuple(p.best), p.log_probability, p.margin) for p in mine])
    predictions = [Prediction((Span(*best),), *rest) for share in shares for best, *rest in share]
    return Evaluation(examples, predictions, scoring.by_character)
