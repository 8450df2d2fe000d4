"""One training run, from its config to its folder."""

import contextlib
import errno
import logging
from collections.abc import Iterator
from pathlib import Path

import torch

from mc_plugins.config.overrides import differences
from mc_plugins.errors import TrainingError
from mc_plugins.backends.hardware import choose_precision, describe
from mc_plugins.inference.loading import load_model
from mc_plugins.runs.names import RUN
from mc_plugins.runs.checkpoints import Checkpoint, Progress, newest_checkpoint
from mc_plugins.training.learner import Learner
from mc_plugins.training.optimizers import trainable
from mc_plugins.training.preparation import (
    Prepared,
    check_experiment,
    input_checksums,
    other_inputs,
    prepare,
    read_splits,
)
from mc_plugins.runs.folder import LOG, RunFolder
from mc_plugins.runs.log import run_log
from mc_plugins.training.seeding import generators_kept
from mc_plugins.training.processes.time_slot import TimeSlot
from mc_plugins.training.trainer import Trainer
from mc_plugins.training.processes.workers import Workers, join_workers
from mc_plugins.types import Json

logger = logging.getLogger(__name__)


@generators_kept()
def run_training(
    config: Json, path: Path, slot: TimeSlot, recover: bool = False, force: bool = False, device: str | None = None
) -> Json:
    """Trains, or goes on training, and returns the content of `metrics.json`."""
    if slot.is_limited and force:
        raise TrainingError("--max-minutes goes on with a run, and --force would delete it each time; give one of them")
    recover = recover or slot.is_limited
    experiment, folder = check_experiment(config), RunFolder(path)
    inputs = {} if recover and folder.is_run else other_inputs(experiment)
    if "initial_model" in inputs and Path(inputs["initial_model"]).resolve().parent == path.resolve():
        raise TrainingError(f"{path} holds the model to start from; choose another folder with -s")
    folder.refuse_own_files([experiment.train_data_path, experiment.validation_data_path or "", *inputs.values()])
    with join_workers(device) as workers, contextlib.ExitStack() as stack:
        stack.enter_context(_explained_failures(path))
        stack.enter_context(generators_kept(workers.device))
        if workers.is_first:
            stack.enter_context(folder.claimed(recover, force))
            log_to = stack.enter_context(run_log())
        is_recovering = recover and workers.is_first and folder.is_run
        if is_recovering:
            folder.check_same_config(config)
        recorded = workers.gather(folder.read(RUN) if is_recovering else {})[0]
        splits = read_splits(experiment, recorded.get("data"))
        data = splits.record()
        if is_recovering:
            folder.check_same_data(data)
        if any(other != [config, data] for other in workers.gather([config, data])):
            raise TrainingError("the workers have different configs or data; give every machine the same files")
        checkpoint = _share_checkpoint(folder, workers, is_recovering)
        if is_recovering and not checkpoint:
            logger.info("%s has no checkpoint yet; starting from the beginning", path)
        starts_from_model = experiment.initial_model is not None and checkpoint is None
        initial = load_model(str(experiment.initial_model), device=str(workers.device)) if starts_from_model else None
        prepared = prepare(experiment, splits, checkpoint.featurizer_files if checkpoint else None, initial)
        learner = Learner(
            experiment, prepared.model, workers, choose_precision(experiment.trainer.precision, workers.device)
        )

        if experiment.trainer.compile:
            learner.tune(prepared.training.samples)
        setup = _setup(learner)
        if workers.is_first:
            # Only now, when the config and the data have proved sound, does --force delete anything.
            checksums = recorded.get("inputs", {}) if checkpoint else input_checksums(experiment)
            folder.begin(config, {"data": data, "inputs": checksums, "setup": setup}, replace=force)
            log_to(path / LOG)
        progress = _resume(checkpoint, learner, setup) if checkpoint else Progress(setup=setup)
        del checkpoint
        logger.info("training %s; on %s in %s, into %s", _size(prepared), workers.device, learner.precision, path)
        return Trainer(prepared, learner, progress, folder, config, data).run(initial, slot)


def dry_run(config: Json) -> str:
    """Reads the data and builds everything, and describes the model."""
    experiment = check_experiment(config)
    initial = load_model(experiment.initial_model, device="cpu") if experiment.initial_model else None
    prepared = prepare(experiment, read_splits(experiment), initial=initial)
    seen: set[torch.Tensor] = set()
    lines = [str(prepared.model), "", "Trainable parameters, shared ones where they first appear:"]
    for name, part in prepared.model.named_children():
        own = set(trainable(part)) - seen
        seen |= own
        lines.append(f"  {name:<18}{sum(parameter.numel() for parameter in own):>12,}")
    return "\n".join([*lines, "", _size(prepared)])


def _share_checkpoint(folder: RunFolder, workers: Workers, is_recovering: bool) -> Checkpoint | None:
    """The first worker reads it for all, so that machines need no shared disk."""
    data = newest_checkpoint(folder.path) if is_recovering else b""
    if is_recovering and not data and folder.epochs():
        raise TrainingError(f"{folder.path} has no whole checkpoint to go on from; --force starts it again")
    data = workers.broadcast(data)
    return Checkpoint.from_bytes(data) if data else None


def _resume(checkpoint: Checkpoint, learner: Learner, setup: Json) -> Progress:
    progress = checkpoint.progress
    learner.restore(checkpoint.tensors)
    logger.info("recovered at epoch %d, batch %d", progress.epoch, progress.batch)
    if changes := [f"{key} {old} -> {new}" for key, old, new in differences({"step": "plain"} | progress.setup, setup)]:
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
    return (
        f"{parameters:,} parameters, {len(prepared.training.examples):,} questions in {len(prepared.training):,} "
        f"windows, {len(prepared.validation):,} to validate"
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
