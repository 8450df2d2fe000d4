"""mcrun sweep"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.errors import TrainingError
from mc_plugins.training.processes.time_slot import TimeSlot

logger = logging.getLogger(__name__)


def sweep(
    file: Annotated[
        str, typer.Argument(metavar="SWEEP", help="A sweep file, or a shipped one such as sweeps/dmn_table2.")
    ],
    serialization_dir: options.RunPath = None,
    overrides: options.Overrides = None,
    seed: Annotated[list[int] | None, typer.Option(help="Use these seeds, not the file's. May be repeated.")] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Runs at a time. Default: one for each core, or as many as the cards have room for."),
    ] = None,
    max_minutes: options.MaxMinutes = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the configs and list the runs, then stop.")] = False,
    device: options.Device = None,
    precision: options.TrainingPrecision = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Train configs by seeds by a grid of overrides. Run it again to go on where it stopped."""
    slot = TimeSlot(max_minutes)
    from mc_plugins.training.processes.sweep import plan_sweep
    from mc_plugins.training.processes.sweep_runner import Outcome, SweepRunner, places_for

    root = serialization_dir or Path("runs", Path(file).stem)
    planned = plan_sweep(file, root, options.merged(overrides, {"trainer.precision": precision}), seed or ())
    if dry_run:
        for run in planned:
            print(f"{run.folder.path}  (finished)" if run.is_trained else run.folder.path)
        return
    passed_on = [part for name in include_package or () for part in ("--include-package", name)]
    outcomes = SweepRunner(places_for(planned, workers, device), passed_on, slot).run(planned)
    if failed := outcomes.count(Outcome.FAILED):
        raise TrainingError(f"{failed} of {len(planned)} runs failed; run the sweep again to retry them")
    if left := outcomes.count(Outcome.STOPPED):
        logger.info("the time is up with %d of %d runs left; run the sweep again to go on", left, len(planned))
    else:
        logger.info("all %d runs are finished; for their table: mcrun compare %s", len(planned), root)
