"""One training run, from its config to its folder."""

import contextlib
import errno
import logging
from collections.abc import Iterator
from pathlib import Path

import torch

from mc_plugins.backends.hardware import choose_precision, describe
from mc_plugins.backends.torch_weights import as_tensors
from mc_plugins.config.differences import differences
from mc_plugins.data.training_files import training_paths
from mc_plugins.errors import TrainingError
from mc_plugins.inference.loading import LoadedModel, load_on_torch
from mc_plugins.runs.checkpoints import Checkpoint, checkpoint_paths, newest_checkpoint
from mc_plugins.runs.claiming import begin, claimed, refuse_own_files
from mc_plugins.runs.folder import RunFolder, RunRecord
from mc_plugins.runs.log import run_log
from mc_plugins.runs.names import LOG
from mc_plugins.runs.progress import Progress
from mc_plugins.runs.recovery import check_same_data, resumed_spec, still_defaulted
from mc_plugins.training.callbacks.calling import Callbacks
from mc_plugins.training.callbacks.standard import callbacks_of
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.learner import Learner
from mc_plugins.training.optimizers import trainable
from mc_plugins.training.pieces import Collator
from mc_plugins.training.preparation import Prepared, input_checksums, other_inputs, prepare
from mc_plugins.training.processes.time_slot import TimeSlot
from mc_plugins.training.processes.workers import Workers, join_workers
from mc_plugins.training.seeding import generators_kept
from mc_plugins.training.splits import read_splits
from mc_plugins.training.trainer import Trainer
from mc_plugins.training.tuned.switching import tune
from mc_plugins.types import Json

logger = logging.getLogger(__name__)


@generators_kept()
def run_training(
    config: Json, path: Path, slot: TimeSlot, recover: bool = False, force: bool = False, device: str | None = None
) -> Json:
    """Trains, or resumes training, and returns the content of `metrics.json`."""
    if slot.is_limited and force:
        raise TrainingError("--max-minutes resumes a run, and --force would delete it each time; give one of them")
    recover = recover or slot.is_limited
    experiment, folder = Experiment.from_config(config), RunFolder(path)
    _protect_inputs(experiment, folder, is_resumed=recover and folder.is_run)
    with join_workers(device) as workers, contextlib.ExitStack() as stack:
        stack.enter_context(_explained_failures(path))
        stack.enter_context(generators_kept(workers.device))
        if workers.is_first:
            stack.enter_context(claimed(folder, recover, force))
            log_to = stack.enter_context(run_log())
        experiment, checkpoint = _recovered(experiment, folder, workers, recover)
        splits = read_splits(experiment)
        data = splits.record()
        if checkpoint and workers.is_first:
            check_same_data(folder, data)
        _require_agreement(workers, data)
        initial = None if checkpoint else _initial_model(experiment, str(workers.device))
        prepared = prepare(experiment, splits, checkpoint.featurizer_files if checkpoint else None, initial)
        precision = choose_precision(experiment.trainer.precision, workers.device)
        learner, collator = Learner(experiment, prepared.model, workers, precision), Collator(experiment, workers)
        if experiment.trainer.compile:
            collator = tune(learner, collator, prepared.training.samples)
        own_callbacks = callbacks_of(prepared, data, workers.device) if workers.is_first else {}
        setup, callbacks = _setup(learner), Callbacks(own_callbacks, experiment.named_metrics)
        progress = Progress(setup, experiment.trainer.validation_metric)
        if checkpoint:
            progress = _resume(checkpoint, learner, callbacks, setup)
        if workers.is_first:
            if checkpoint:
                record = RunRecord(data, folder.record().inputs, setup, still_defaulted(folder, experiment.spec))
            else:
                record = RunRecord(data, input_checksums(experiment), setup, experiment.defaulted)
            # Only now, when the config and the data have proved sound, does --force delete anything.
            begin(folder, experiment.spec, record, replace=force)
            log_to(path / LOG)
        is_resumed = checkpoint is not None
        del checkpoint
        logger.info("training %s; on %s in %s, into %s", _size(prepared), workers.device, precision, path)
        return (
            Trainer(prepared, learner, collator, callbacks, progress, folder).train(initial, slot, is_resumed).to_json()
        )


def dry_run(config: Json) -> str:
    """Reads the data and builds everything, and describes the model."""
    experiment = Experiment.from_config(config)
    prepared = prepare(experiment, read_splits(experiment), initial=_initial_model(experiment, "cpu"))
    Learner(experiment, prepared.model, Workers(torch.device("cpu")), "fp32")  # It checks the parameter groups.
    seen: set[torch.Tensor] = set()
    lines = [str(prepared.model), "", "Trainable parameters, shared ones where they first appear:"]
    for name, part in prepared.model.named_children():
        own = set(trainable(part)) - seen
        seen |= own
        lines.append(f"  {name:<18}{sum(parameter.numel() for parameter in own):>12,}")
    return "\n".join([*lines, "", _size(prepared)])


def _protect_inputs(experiment: Experiment, folder: RunFolder, is_resumed: bool) -> None:
    inputs = {} if is_resumed else other_inputs(experiment)
    if "initial_model" in inputs and Path(inputs["initial_model"]).resolve().parent == folder.path.resolve():
        raise TrainingError(f"{folder.path} holds the model to start from; choose another folder with -s")
    data = [*training_paths(experiment.spec), experiment.validation_data_path, experiment.test_data_path]
    refuse_own_files(folder, [*filter(None, data), *inputs.values()])


def _initial_model(experiment: Experiment, device: str) -> LoadedModel | None:
    start = experiment.starting_point
    return load_on_torch(start.path, device=device) if start else None


def _recovered(
    experiment: Experiment, folder: RunFolder, workers: Workers, recover: bool
) -> tuple[Experiment, Checkpoint | None]:
    """The experiment as the run began it, and its checkpoint. The first worker reads both, so no disk is shared."""
    _require_agreement(workers, experiment.spec)
    spec, data = experiment.spec, b""
    if recover and workers.is_first and folder.is_run:
        spec, data = resumed_spec(folder, spec, experiment.defaulted), newest_checkpoint(folder.path)
        if not data and (folder.epochs() or checkpoint_paths(folder.path)):
            raise TrainingError(f"{folder.path} has no whole checkpoint to resume from; --force starts it again")
        if not data:
            logger.info("%s has no checkpoint yet; starting from the beginning", folder.path)
    spec, data = workers.gather(spec)[0], workers.broadcast(data)
    if not data:
        return experiment, None
    return experiment.with_spec(spec), Checkpoint.from_bytes(data)


def _require_agreement(workers: Workers, value: Json) -> None:
    if any(other != value for other in workers.gather(value)):
        raise TrainingError("the workers have different configs or data; give every machine the same files")


def _resume(checkpoint: Checkpoint, learner: Learner, callbacks: Callbacks, setup: Json) -> Progress:
    progress = checkpoint.progress
    learner.restore(as_tensors(checkpoint.training_state(learner.parameter_order())))
    callbacks.restore(checkpoint.states)
    logger.info("recovered at epoch %d, batch %d", progress.epoch, progress.batch)
    if changes := [f"{key} {old} -> {new}" for key, old, new in differences(progress.setup, setup)]:
        logger.warning("the result will not be bit for bit that of an unbroken run: %s", "; ".join(changes))
    progress.setup = setup
    return progress


def _setup(learner: Learner) -> Json:
    """What rounding and random numbers depend on, beside the config and the data."""
    return {
        "device": learner.workers.device.type,
        "hardware": describe(learner.workers.device),
        "precision": learner.precision,
        "step": "tuned" if learner.is_tuned else "plain",
        "workers": learner.workers.count,
        "max_tokens": learner.experiment.data_loader.max_tokens,
        "threads": torch.get_num_threads(),
        "torch": str(torch.__version__),
    }


def _size(prepared: Prepared) -> str:
    parameters = sum(parameter.numel() for parameter in trainable(prepared.model))
    unit = "groups of windows" if prepared.experiment.trainer.loss.windows_per_question else "windows"
    return (
        f"{parameters:,} parameters, {len(prepared.training.examples):,} questions in {len(prepared.training):,} "
        f"{unit}, {len(prepared.validation):,} to validate"
    )


@contextlib.contextmanager
def _explained_failures(path: Path) -> Iterator[None]:
    intact = "The best weights and the last checkpoint are intact"
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise TrainingError(
            f"cannot write to {path}: {error.strerror}. {intact}; make room, then --recover."
        ) from error
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(s in str(error) for s in ("out of memory", "allocate memory")):
            raise
        raise TrainingError(
            f"the device is out of memory. {intact}; lower data_loader.max_tokens (try 2048), then --recover."
        ) from error
