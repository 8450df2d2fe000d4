"""The callbacks of a run."""

import torch

from mc_plugins.training.callbacks.best_model import BestModel
from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.callbacks.display import Display
from mc_plugins.training.callbacks.early_stopping import EarlyStopping
from mc_plugins.training.callbacks.final_test import FinalTest
from mc_plugins.training.callbacks.metrics_files import MetricsFiles
from mc_plugins.training.callbacks.tensorboard import TensorBoard
from mc_plugins.training.preparation import Prepared
from mc_plugins.types import Json


def callbacks_of(prepared: Prepared, data: Json, device: torch.device) -> dict[str, Callback]:
    """Those that every run has, then the config's. Checkpoints keep their state under these names."""
    experiment = prepared.experiment
    callbacks: dict[str, Callback] = {
        "best_model": BestModel(experiment.featurizer, data, prepared.fingerprints),
        "metrics_files": MetricsFiles(),
        "tensorboard": TensorBoard(),
        "display": Display(),
    }
    if prepared.test:
        callbacks["final_test"] = FinalTest(prepared.test, device)
    if experiment.trainer.patience:
        callbacks["early_stopping"] = EarlyStopping(experiment.trainer.patience)
    return callbacks | {f"callbacks[{index}]": each for index, each in enumerate(experiment.trainer.callbacks)}
