"""mcrun finetune"""

import logging
from pathlib import Path

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.types import Json

logger = logging.getLogger(__name__)


def finetune(
    model: options.ModelName,
    data: options.DataPath,
    serialization_dir: options.RunPath = None,
    overrides: options.Overrides = None,
    recover: options.Recover = False,
    force: options.Force = False,
    device: options.Device = None,
    precision: options.TrainingPrecision = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Train a copy of a model further on your own data."""
    from mc_plugins.backends.hardware import flush_denormals

    flush_denormals()
    folder = serialization_dir or Path("runs", "finetuned_" + Path(data).name.partition(".")[0])
    changes = options.merged(overrides, {"trainer.precision": precision, "dataset_reader.encoding": encoding})
    metrics = api.finetune(model, data, folder, overrides=changes, recover=recover, force=force, device=device)
    untested = "too few questions to measure the gain (a validation score chooses the epoch, and so flatters it)"
    logger.info("%s", outcome_line(metrics, folder, untested))
    print_json(metrics)


def outcome_line(metrics: Json, folder: Path, untested: str) -> str:
    """`untested` is said where there is no test score that could be trusted."""
    test = metrics.get("test", {})
    kept = f"the model is in {folder}"
    if metrics["best_epoch"] is None:
        kept = f"no epoch beat the original model, so {folder} holds a copy of it"
    return f"{_headline(test) if 'f1_interval' in test else untested}; {kept}"


def _headline(test: Json) -> str:
    scores = "{initial_f1:.1f} before, {f1:.1f} after" if "initial_f1" in test else "{f1:.1f}"
    line = "F1 on {total:,} test questions: " + scores + " (95% interval {f1_interval[0]:.1f} to {f1_interval[1]:.1f})"
    if "always_abstaining_f1" in test:
        line += ", and {always_abstaining_f1:.1f} for always abstaining"
    return line.format_map(test)
