"""mcrun train"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.cli.tuning import flush_denormals
from mc_plugins.config.jsonnet import load_config
from mc_plugins.training.launcher import follow_launcher, launch_workers


def train(
    config: Annotated[str, typer.Argument(help="A Jsonnet file, or the name of a shipped config.")],
    serialization_dir: options.RunPath = None,
    overrides: options.Overrides = "",
    recover: options.Recover = False,
    force: options.Force = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the data and build the model, then stop.")] = False,
    workers: Annotated[int, typer.Option(min=1, help="Processes that train together on this machine.")] = 1,
    device: options.Device = None,
    precision: options.TrainingPrecision = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Train a model from a config."""
    follow_launcher()
    resolved = load_config(config, options.merged(overrides, {"trainer.precision": precision}))
    if workers > 1 and not dry_run and "RANK" not in os.environ:
        raise typer.Exit(launch_workers(sys.argv[1:], workers))
    flush_denormals()
    from mc_plugins.training import run

    if dry_run:
        print(run.dry_run(resolved))
        return
    metrics = run.run_training(resolved, serialization_dir or Path("runs", Path(config).stem), recover, force, device)
    if os.environ.get("RANK", "0") == "0":
        print_json(metrics)
