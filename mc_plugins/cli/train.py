"""mcrun train"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.config.jsonnet import load_config
from mc_plugins.errors import WorkerLostError
from mc_plugins.training.processes.launcher import (
    RENDEZVOUS_VARIABLE,
    WORKER_LOST_STATUS,
    default_workers,
    launch_workers,
)
from mc_plugins.training.processes.time_slot import TimeSlot


def train(
    config: Annotated[str, typer.Argument(help="A Jsonnet file, or the name of a shipped config.")],
    serialization_dir: options.RunPath = None,
    overrides: options.Overrides = None,
    recover: options.Recover = False,
    force: options.Force = False,
    max_minutes: options.MaxMinutes = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Read the data and build the model, then stop.")] = False,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Processes that train together. Default: 2 for large data on a CPU, else 1."),
    ] = None,
    device: options.Device = None,
    precision: options.TrainingPrecision = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Train a model from a config."""
    slot = TimeSlot(max_minutes)
    resolved = load_config(config, options.merged(overrides, {"trainer.precision": precision}))
    if not dry_run and "RANK" not in os.environ and (count := workers or default_workers(resolved, device)) > 1:
        # Of two values for an option the last counts, so the workers get what is left of the time.
        raise typer.Exit(launch_workers([*sys.argv[1:], *slot.as_option()], count))
    from mc_plugins.backends.hardware import flush_denormals
    from mc_plugins.training import run

    flush_denormals()
    if dry_run:
        print(run.dry_run(resolved))
        return
    folder = serialization_dir or Path("runs", Path(config).stem)
    try:
        metrics = run.run_training(resolved, folder, slot, recover, force, device)
    except WorkerLostError:
        if RENDEZVOUS_VARIABLE in os.environ:  # Our launcher reports it, once for all workers.
            raise typer.Exit(WORKER_LOST_STATUS) from None
        raise
    if os.environ.get("RANK", "0") == "0":
        print_json(metrics)
