"""Small data and configs, for tests that train."""

from pathlib import Path
from typing import Any

from mc_plugins.config.jsonnet import Overrides, load_config
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.preparation import Prepared, prepare
from mc_plugins.training.splits import read_splits
from mc_plugins.types import Json

TINY_DATA = "bundled://tiny.json"
TINY_VECTORS = {"path": "bundled://tiny_vectors.txt", "dim": 10}
_WIDTHS = ("hidden_size", "num_filters", "output_dim", "key_dim")
_SHRINKAGE = 16


def tiny_config(config: str | Path | Json, overrides: Overrides = None) -> Json:
    """A config on bundled data and vectors, for two short epochs, with its widths divided by 16."""
    small: Json = _shrunk(load_config(config))
    changes: Json = {
        "train_data_path": TINY_DATA,
        "validation_data_path": None if small.get("holdout") else TINY_DATA,
        "data_loader.batch_size": 8,
        "trainer": {"num_epochs": 2, "train_sample": 4, "precision": "fp32"},
    }
    if small.get("featurizer", {}).get("vectors"):
        changes["featurizer.vectors"] = TINY_VECTORS
    return load_config(apply_overrides(small, changes), overrides)


def _shrunk(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_shrunk, value))
    if isinstance(value, dict):
        return {
            key: max(2, x // _SHRINKAGE) if key in _WIDTHS and isinstance(x, int) else _shrunk(x)
            for key, x in value.items()
        }
    return value


def prepared_for(config: Json) -> Prepared:
    experiment = Experiment.from_config(config)
    return prepare(experiment, read_splits(experiment))
