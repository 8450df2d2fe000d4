"""The callbacks of a run."""

import torch

from mc_plugins.training.callbacks.best_model import BestModel
from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.callbacks.early_stopping import EarlyStopping
from mc_plugins.training.callbacks.epoch_record import EpochRecord
from mc_plugins.training.callbacks.final_test import FinalTest
from mc_plugins.training.callbacks.progress_bar import ProgressBar
from mc_plugins.training.callbacks.tensorboard import TensorBoard
from mc_plugins.training.preparation import Prepared
from mc_plugins.types import Json


def callbacks_of(prepared: Prepared, data: Json, device: torch.device) -> dict[str, Callback]:
    """Those that keep the run's files, the default ones, and the config's, which replace a default of their type.

    Errors name them, and checkpoints keep their state, under these names.
    """
    experiment, settings = prepared.experiment, prepared.experiment.trainer
    callbacks: dict[str, Callback] = {
        "(best model)": BestModel(experiment.featurizer, data, prepared.fingerprints),
        "(epoch record)": EpochRecord(),
    }
    if prepared.test:
        callbacks["(final test)"] = FinalTest(prepared.test, prepared.fingerprints, experiment.named_metrics, device)
    if settings.enable_default_callbacks:
        callbacks |= {"tensorboard": TensorBoard(), "progress_bar": ProgressBar()}
    if settings.patience:
        callbacks["early_stopping"] = EarlyStopping(settings.patience)
    types = [each["type"] for each in experiment.spec["trainer"]["callbacks"]]
    for index, (name, callback) in enumerate(zip(types, settings.callbacks, strict=True)):
        earlier = types[:index].count(name)
        callbacks[f"{name} ({earlier + 1})" if earlier else name] = callback
    return callbacks
