"""The training loop."""

import contextlib
import dataclasses
import functools
import logging
import math
import time

import torch
from torch import Tensor

from mc_plugins.data.fingerprints import TRAINING, VALIDATION, already_seen, fingerprints, unseen, warn_if_trained_on
from mc_plugins.errors import TrainingError
from mc_plugins.sources.files import write_json
from mc_plugins.archive.container import ARCHIVE_NAME, Archive
from mc_plugins.inference.loading import LoadedModel, load_model
from mc_plugins.backends.torch_network import distinct_state, pack_tensors
from mc_plugins.runs.checkpoints import Checkpoint, Progress, save_checkpoint
from mc_plugins.training.tuned.feeding import Feeder, spare_helpers
from mc_plugins.training.callbacks.final_test import f1_of_each, final_test
from mc_plugins.training.processes.interrupts import Interrupts
from mc_plugins.training.learner import Learner
from mc_plugins.training.callbacks.display import Events, epoch_display
from mc_plugins.training.preparation import Prepared
from mc_plugins.runs.folder import EVENTS, METRICS, VALIDATION_SPANS, RunFolder, write_spans
from mc_plugins.training.processes.time_slot import TimeSlot
from mc_plugins.training.validation import Validator, evaluate_together, prefixed
from mc_plugins.runs.writer import Writer
from mc_plugins.types import Array, Batch, Example, Json

logger = logging.getLogger(__name__)

_STEPS_BETWEEN_GPU_WAITS = 20
_STEPS_BETWEEN_EVENTS = 20
_TIME_IS_UP = 1  # Below the numbers of the signals that stop a run, so that a signal wins between workers.


class Trainer:
    """An epoch trains, saves a checkpoint, validates, writes its results and saves another.

    Whatever follows a checkpoint is a function of it alone, so a run that is killed anywhere repeats that work
    exactly.
    """

    def __init__(
        self, prepared: Prepared, learner: Learner, progress: Progress, folder: RunFolder, config: Json, data: Json
    ) -> None:
        self.prepared = prepared
        self.learner = learner
        self.progress = progress
        self.folder = folder
        self.config = config
        self.data = data
        self.workers = learner.workers
        self.settings = prepared.experiment.trainer
        self.batch_size = prepared.experiment.data_loader.batch_size * self.settings.num_gradient_accumulation_steps
        self.steps_per_epoch = math.ceil(len(prepared.training) / self.batch_size)
        self._interrupts = Interrupts()
        self._validator = Validator(prepared, self.workers, resident=learner.is_tuned)
        self._writer = Writer(in_background=learner.is_tuned)
        self._events: Events | None = None
        self._saved_at = time.monotonic()
        self._trained_on = fingerprints(prepared.training.examples, TRAINING)
        self._validated_on = [fingerprints(prepared.validation, VALIDATION)] if prepared.validation else []
        self._validation_seen: dict[str, int] = {}
        self._test: Json = {}

    @property
    def step(self) -> int:
        return self.progress.epoch * self.steps_per_epoch + self.progress.batch

    @property
    def is_finished(self) -> bool:
        patience = self.settings.patience or math.inf
        return self.progress.epoch >= self.settings.num_epochs or self.progress.epochs_since_best >= patience

    def run(self, initial: LoadedModel | None, slot: TimeSlot) -> Json:
        with contextlib.ExitStack() as stack:
            feeder = Feeder(self._collate, spare_helpers() if self.learner.is_tuned else 0)
            stack.callback(feeder.close)
            if self.workers.is_first:
                self._events = Events(self.folder.path / EVENTS, self.step)
                stack.callback(self._events.close)
            stack.callback(self._writer.close)
            stack.enter_context(self._interrupts.handled())
            if initial:
                self._enter_initial_model(initial)
            self._validation_seen = already_seen(
                [*self.progress.initial_seen, self._trained_on], self.prepared.validation
            )
            warn_if_trained_on(self._validation_seen, len(self.prepared.validation), "validation")
            self._write_summary()
            self._train_within(slot, feeder)
            if self.is_finished and self.workers.is_first and (test := self._test_questions()):
                self._writer.wait()
                kept = load_model(self.folder.path, device=self.workers.device)
                self._test = {"test": final_test(kept, test, self.progress.initial_test)}
                self._write_summary()
        if not self.is_finished:
            logger.info("the time is up at %s, batch %d; run it again to go on", self._title(), self.progress.batch)
        elif self.progress.epoch < self.settings.num_epochs:
            logger.info("stopped early: no better validation F1 in %d epochs", self.progress.epochs_since_best)
        return self._summary()

    def _train_within(self, slot: TimeSlot, feeder: Feeder) -> None:
        """Does at least one step or one validation, so that a run in short slots always gets to its end."""
        while not self.is_finished:
            if self.progress.batch < self.steps_per_epoch:
                with self._interrupts.deferred():
                    self._train_epoch(slot, feeder)
            else:
                self._close_epoch()
            validates_next = self.progress.batch == self.steps_per_epoch and self.progress.history
            needed = self.progress.history[-1]["validation_seconds"] if validates_next else 0.0
            if self.workers.any(not slot.has_room(needed)):
                return

    def _test_questions(self) -> list[Example]:
        """Without those that the initial model has met, as when a file has grown and is fine-tuned on again."""
        return unseen(self.progress.initial_seen, self.prepared.test)

    def _collate(self, indices: Array) -> list[Batch]:
        return self.learner.collator.pieces(self.prepared.training.pick(indices))

    def _enter_initial_model(self, initial: LoadedModel) -> None:
        """The model that fine-tuning starts from is the one to beat."""
        self.progress.initial_seen = initial.meta.get("seen", [])
        if self.workers.is_first:
            self.progress.initial_test = f1_of_each(initial, self._test_questions())
        if not self.prepared.validation:
            return
        scoring = self.prepared.experiment.scoring
        evaluation = evaluate_together(initial.predictor, self.prepared.validation, scoring, self.workers)
        self.progress.initial = prefixed("validation", evaluation)
        logger.info("before training: %s", _scores(self.progress.initial))
        if self.workers.is_first:
            held_out = {key: self.config.get(key) for key in ("holdout", "test_holdout")}
            archive = dataclasses.replace(initial.to_archive("fine-tuning"), config=initial.config | held_out)
            archive.write(self.folder.path / ARCHIVE_NAME, compression=1)
        self._save()

    def _train_epoch(self, slot: TimeSlot, feeder: Feeder) -> None:
        progress, total_steps = self.progress, self.settings.num_epochs * self.steps_per_epoch
        batches = self.prepared.training.batches(self.batch_size, self.prepared.experiment.random_seed, progress.epoch)
        left = batches[progress.batch :]
        interval = 1 if self.workers.device.type == "cpu" else _STEPS_BETWEEN_GPU_WAITS
        losses: list[Tensor] = []
        with epoch_display(self._title(), len(batches), progress.batch, self.workers.is_first) as show:
            began = time.perf_counter()
            for indices, pieces in zip(left, feeder.steps(left), strict=True):
                losses.append(self.learner.step_on(pieces, self.step, total_steps))
                progress.batch += 1
                progress.samples += len(indices)
                is_last = progress.batch == len(batches)
                if progress.batch % interval and not is_last:
                    continue
                self._record(torch.stack(losses).tolist(), len(indices))
                losses.clear()
                progress.seconds += time.perf_counter() - began
                show(progress.batch, progress.loss_sum / progress.samples, progress.samples / progress.seconds)
                stop = self.workers.any(self._interrupts.pending or (0 if slot.has_room() else _TIME_IS_UP))
                if stop or is_last or time.monotonic() - self._saved_at >= 60 * self.settings.checkpoint_minutes:
                    self._writer.wait()
                    self._save()
                if stop == _TIME_IS_UP:
                    return
                if stop:
                    self._interrupts.stop(stop)
                began = time.perf_counter()

    def _record(self, losses: list[float], last_batch_size: int) -> None:
        for loss in losses:
            if not math.isfinite(loss):
                raise self._diverged(f"the loss is {loss}")
            self.progress.loss_sum += loss
        if self._events and self.progress.batch % _STEPS_BETWEEN_EVENTS == 0:
            scalars = {"step/loss": losses[-1] / last_batch_size, "step/learning_rate": self.learner.learning_rate}
            self._events.add(self.step, scalars)

    def _close_epoch(self) -> None:
        progress, title, began = self.progress, self._title(), time.perf_counter()
        with self.learner.averaged():
            scores, decoding, spans = self._validator.validate()
            weights = pack_tensors(distinct_state(self.prepared.model))
        metrics = {
            "epoch": progress.epoch,
            "training_loss": progress.loss_sum / progress.samples,
            "training_examples_per_second": progress.samples / progress.seconds,
            "training_seconds": progress.seconds,
            "validation_seconds": time.perf_counter() - began,
            **scores,
        }
        self.progress = progress.after_epoch(metrics)
        is_best = self.progress.best is metrics
        if self.workers.is_first:
            if is_best:
                seen = [*progress.initial_seen, self._trained_on, *self._validated_on]
                meta = {"data": self.data, "metrics": {"epoch": metrics["epoch"], **scores}, "seen": seen}
                archive = Archive(self.config, meta, self.prepared.experiment.featurizer.files(), weights)
                write_quickly = functools.partial(archive.with_decoding(decoding).write, compression=1)
                self._writer.write(write_quickly, self.folder.path / ARCHIVE_NAME)
                if spans:
                    self._writer.write(write_spans, self.folder.path / VALIDATION_SPANS, spans)
            self._writer.write(write_json, self.folder.path / f"metrics_epoch_{metrics['epoch']}.json", metrics)
        if self._events:
            self._events.add(self.step, {f"epoch/{key}": x for key, x in metrics.items() if isinstance(x, float)})
        self._save()
        self._write_summary()
        rate = f"loss {metrics['training_loss']:.3f}, {metrics['training_examples_per_second']:.0f} questions/s"
        logger.info("%s: %s", title, ", ".join(filter(None, [rate, _scores(metrics), "kept" * is_best])))

    def _save(self) -> None:
        if not self.learner.is_finite():
            raise self._diverged("the weights are not finite")
        if self.workers.is_first:
            checkpoint = Checkpoint(self.progress, self.prepared.experiment.featurizer.files(), self.learner.state())
            self._writer.write(save_checkpoint, self.folder.path, checkpoint.to_bytes(), self.settings.keep_checkpoints)
        self._saved_at = time.monotonic()

    def _summary(self) -> Json:
        progress, best = self.progress, self.progress.best
        return {
            "finished": self.is_finished,
            "training_epochs": progress.epoch,
            "training_seconds": sum(metrics["training_seconds"] for metrics in progress.history),
            "best_epoch": best["epoch"] if best else None,
            **{f"initial_{key}": value for key, value in (progress.initial or {}).items()},
            **{
                f"best_{key}": value
                for key, value in (best or progress.initial or {}).items()
                if key.endswith(("_exact_match", "_f1", "answerable"))
            },
            "validation_already_seen": self._validation_seen,
            **self._test,
        }

    def _write_summary(self) -> None:
        if self.workers.is_first:
            self._writer.write(write_json, self.folder.path / METRICS, self._summary())

    def _title(self) -> str:
        return f"epoch {self.progress.epoch} ({self.progress.epoch + 1} of {self.settings.num_epochs})"

    def _diverged(self, symptom: str) -> TrainingError:
        return TrainingError(
            f"{symptom} at step {self.step}; the best weights and the last checkpoint are intact. "
            "Lower trainer.optimizer.lr or set trainer.grad_norm, or train with --precision fp32."
        )


def _scores(metrics: Json) -> str:
    if "validation_f1" not in metrics:
        return ""
    return f"validation EM {metrics['validation_exact_match']:.2f}, F1 {metrics['validation_f1']:.2f}"
