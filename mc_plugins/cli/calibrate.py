"""mcrun calibrate"""

from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import print_json


def calibrate(
    model: options.ModelName,
    data: options.DataPath,
    output: Annotated[Path | None, typer.Option(help="Write a calibrated model.tar.gz here, and leave MODEL.")] = None,
    skimmer: options.Skimmer = None,
    holdout: options.Holdout = False,
    overrides: options.Overrides = None,
    device: options.Device = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Fit a model's score, and its no-answer threshold, to held-out data."""
    changes = options.merged(overrides, {"dataset_reader.encoding": encoding})
    print_json(
        api.calibrate(model, data, output=output, skimmer=skimmer, overrides=changes, holdout=holdout, device=device)
    )
