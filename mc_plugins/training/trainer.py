"""The training loop."""

import contextlib
import dataclasses
import logging
import math
import time

import torch
from torch import Tensor

from mc_plugins.data.fingerprints import already_seen, warn_if_trained_on
from mc_plugins.errors import DivergedError
from mc_plugins.inference.loading import LoadedModel
from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.metrics import EpochMetrics, RunMetrics
from mc_plugins.runs.progress import Progress
from mc_plugins.runs.writer import Writer
from mc_plugins.training.augmenting import Augmenter
from mc_plugins.training.callbacks import Epoch, RunState
from mc_plugins.training.callbacks.calling import Callbacks
from mc_plugins.training.drawing import copy_numbers
from mc_plugins.training.learner import Learner
from mc_plugins.training.metrics import figures_of
from mc_plugins.training.pieces import Collator
from mc_plugins.training.preparation import Prepared
from mc_plugins.training.processes.interrupts import Interrupts
from mc_plugins.training.processes.time_slot import TimeSlot
from mc_plugins.training.saver import Saver
from mc_plugins.training.tuned.feeding import Feeder, Step, spare_helpers
from mc_plugins.training.validation import Validator, evaluate_together
from mc_plugins.types import Batch

logger = logging.getLogger(__name__)

_STEPS_BETWEEN_GPU_WAITS = 20
_TIME_IS_UP = 1  # Below the numbers of the signals that stop a run, so that a signal wins between workers.
_ALL_EPOCHS, _OUT_OF_TIME = "all epochs are done", "the time is up"


class Trainer:
    """An epoch trains, saves a checkpoint, validates, tells the callbacks and saves another.

    Whatever follows a checkpoint is a function of it alone, so a run that is killed anywhere repeats that work
    exactly. Only the first worker has callbacks, and writes.
    """

    def __init__(
        self,
        prepared: Prepared,
        learner: Learner,
        collator: Collator,
        callbacks: Callbacks,
        progress: Progress,
        folder: RunFolder,
    ) -> None:
        experiment = prepared.experiment
        self._prepared = prepared
        self._learner = learner
        self._collator = collator
        self._callbacks = callbacks
        self._workers = learner.workers
        self._settings = experiment.trainer
        self._batch_size = experiment.data_loader.batch_size * self._settings.num_gradient_accumulation_steps
        steps_per_epoch = math.ceil(len(prepared.training) / self._batch_size)
        writer = Writer(in_background=learner.is_tuned)
        self._run = RunState(experiment.spec, prepared.model, folder, writer, progress, steps_per_epoch)
        self._augmenter = Augmenter(experiment.augmentations, experiment.featurizer, experiment.random_seed)
        self._interrupts = Interrupts()
        self._validator = Validator(prepared, self._workers, resident=learner.is_tuned)
        self._saver = Saver(self._run, learner, callbacks)

    def train(self, initial: LoadedModel | None, slot: TimeSlot, is_resumed: bool) -> RunMetrics:
        run = self._run
        with contextlib.ExitStack() as stack:
            feeder = Feeder(self._collate, spare_helpers() if self._learner.is_tuned else 0)
            stack.callback(feeder.close)
            stack.callback(self._callbacks.close)
            stack.callback(run.writer.close)
            stack.enter_context(self._interrupts.handled())
            self._start(initial, is_resumed)
            self._train_within(slot, feeder)
            self._callbacks.call(lambda callback: callback.on_end(run))
            self._saver.save_metrics()
        if not run.is_finished:
            place = f"{run.epoch_title(run.progress.epoch)}, batch {run.progress.batch}"
            logger.info("the time is up at %s; run it again to resume", place)
        elif run.stop_reason != _ALL_EPOCHS:
            logger.info("stopped early: %s", run.stop_reason)
        return run.metrics()

    def _start(self, initial: LoadedModel | None, is_resumed: bool) -> None:
        run, prepared = self._run, self._prepared
        if initial:
            run.progress.initial_seen = initial.data.seen
        # A model that lends only some of its weights is another model, and not the one to beat.
        starting_point = prepared.experiment.starting_point
        if starting_point and not starting_point.is_taken_whole:
            initial = None
        # The run will learn to abstain, and must not be credited with what the model could tell already.
        if initial and any(not example.answers for example in prepared.training.examples):
            initial = dataclasses.replace(initial, predictor=initial.predictor.abstaining())
        if initial and prepared.validation:
            scoring, metrics = prepared.experiment.scoring, prepared.experiment.named_metrics
            evaluation = evaluate_together(initial.predictor, prepared.validation, scoring, self._workers)
            run.progress.initial = figures_of(evaluation, metrics)
        run.initial_model = initial
        self._callbacks.call(lambda callback: callback.on_start(run))
        run.initial_model = None
        # Until there is a checkpoint, a kill loses the initial model's scores and what the config's callbacks began.
        if not is_resumed and (initial or self._settings.callbacks):
            self._saver.save_checkpoint()
        run.validation_already_seen = already_seen(
            [*run.progress.initial_seen, prepared.fingerprints[0]], prepared.validation
        )
        warn_if_trained_on(run.validation_already_seen, len(prepared.validation), "validation")
        self._decide_on_stopping()

    def _train_within(self, slot: TimeSlot, feeder: Feeder) -> None:
        """Does at least one step or one validation, so that a run in short slots always gets to its end."""
        run, progress = self._run, self._run.progress
        while not run.stop_reason:
            if progress.batch < run.steps_per_epoch:
                with self._interrupts.deferred():
                    self._train_epoch(slot, feeder)
            else:
                self._validate()
                self._saver.save_checkpoint()
                self._decide_on_stopping()
            validates_next = progress.batch == run.steps_per_epoch and progress.history
            needed = progress.history[-1].validation_seconds if validates_next else 0.0
            if not run.stop_reason and self._workers.any(not slot.has_room(needed)):
                run.stop_reason = _OUT_OF_TIME

    def _collate(self, step: Step) -> list[Batch]:
        epoch, indices, copies = step
        samples = zip(self._prepared.training.pick(indices), copies.tolist(), strict=True)
        return self._collator.pieces([self._augmenter(sample, epoch, copy) for sample, copy in samples])

    def _train_epoch(self, slot: TimeSlot, feeder: Feeder) -> None:
        run, progress = self._run, self._run.progress
        total_steps = self._settings.num_epochs * run.steps_per_epoch
        batches = self._prepared.training.batches(
            self._batch_size, self._prepared.experiment.random_seed, progress.epoch
        )
        steps = [(progress.epoch, *each) for each in zip(batches, copy_numbers(batches), strict=True)]
        left = steps[progress.batch :]
        self._settings.learning_rate_scheduler.follow(progress.improvements)
        interval = 1 if self._workers.device.type == "cpu" else _STEPS_BETWEEN_GPU_WAITS
        losses: list[Tensor] = []
        began = time.perf_counter()
        for (_, indices, _), pieces in zip(left, feeder.steps(left), strict=True):
            losses.append(self._learner.step(pieces, run.step, total_steps))
            progress.batch += 1
            size = self._prepared.training.draw.size_of(indices)
            progress.samples += size
            is_last = progress.batch == len(batches)
            if progress.batch % interval and not is_last:
                continue
            last_loss = self._add_up(losses) / size
            losses.clear()
            progress.seconds += time.perf_counter() - began
            self._tell_of_batch(last_loss)
            stop = self._exchange(self._interrupts.pending or (0 if slot.has_room() else _TIME_IS_UP))
            if stop or is_last or self._saver.is_checkpoint_due:
                run.writer.wait()
                self._saver.save_checkpoint()
            if stop == _TIME_IS_UP:
                return
            if stop:
                self._interrupts.stop(stop)
            began = time.perf_counter()

    def _tell_of_batch(self, loss: float) -> None:
        self._callbacks.call(lambda callback: callback.on_batch(self._run, loss, self._learner.learning_rate))

    def _exchange(self, stop: int) -> int:
        """Adds up the workers' metrics of the loss, and returns the strongest of their reasons to stop."""
        totals = self._run.progress.metric_sums
        reports = self._workers.gather([stop, self._learner.take_metric_sums()])
        for _, sums in reports:
            for name, value in sums.items():
                totals[name] = totals.get(name, 0.0) + value
        return int(max(each for each, _ in reports))

    def _add_up(self, losses: list[Tensor]) -> float:
        """Waits for the device, adds the losses to the epoch's, and returns the last."""
        values: list[float] = torch.stack(losses).tolist()
        for loss in values:
            if not math.isfinite(loss):
                raise DivergedError(f"the loss is {loss}", self._run.step)
            self._run.progress.loss_sum += loss
        return values[-1]

    def _validate(self) -> None:
        progress, began = self._run.progress, time.perf_counter()
        with self._learner.averaged():
            validated = self._validator.validate()
            metrics = EpochMetrics(
                epoch=progress.epoch,
                training_loss=progress.loss_sum / progress.samples,
                training_examples_per_second=progress.samples / progress.seconds,
                training_seconds=progress.seconds,
                validation_seconds=time.perf_counter() - began,
                validation=validated.validation,
                training=validated.training,
                loss_metrics={name: total / progress.samples for name, total in progress.metric_sums.items()},
            )
            progress.close_epoch(metrics)
            epoch = Epoch(metrics, progress.best is metrics, validated.decoding, validated.spans)
            self._callbacks.call(lambda callback: callback.on_epoch(self._run, epoch))

    def _decide_on_stopping(self) -> None:
        """A finished run's metrics are written later, so that they are never without what `on_end` adds."""
        run = self._run
        reasons = self._callbacks.call(lambda callback: callback.reason_to_stop(run))
        if run.progress.epoch >= self._settings.num_epochs:
            reasons = [_ALL_EPOCHS]
        run.stop_reason = self._workers.gather(next(filter(None, reasons), None))[0]
        run.is_finished = run.stop_reason is not None
        if not run.is_finished:
            self._saver.save_metrics()
