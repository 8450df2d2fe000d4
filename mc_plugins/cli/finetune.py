"""mcrun finetune"""

import logging
from pathlib import Path

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.cli.tuning import flush_denormals

logger = logging.getLogger(__name__)


def finetune(
    model: options.ModelName,
    data: options.DataPath,
    serialization_dir: options.RunPath = None,
    overrides: options.Overrides = "",
    recover: options.Recover = False,
    force: options.Force = False,
    device: options.Device = None,
    precision: options.TrainingPrecision = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Train a copy of a model further on your own data."""
    flush_denormals()
    folder = serialization_dir or Path("runs", "finetuned_" + Path(data).name.partition(".")[0])
    changes = options.merged(overrides, {"trainer.precision": precision})
    metrics = api.finetune(model, data, folder, overrides=changes, recover=recover, force=force, device=device)
    if "initial_validation_f1" in metrics:
        kept = "no epoch beat the starting weights, so they are" if metrics["best_epoch"] is None else "the model is"
        scores = metrics["initial_validation_f1"], metrics["best_validation_f1"]
        logger.info("held-out F1: %.2f before, %.2f after; %s in %s", *scores, kept, folder)
    print_json(metrics)
