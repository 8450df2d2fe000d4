"""mcrun ensemble"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import print_json

logger = logging.getLogger(__name__)


def ensemble(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help="Two or more models, of any kinds.")],
    output: Annotated[Path, typer.Option(help="The archive to write, such as ensemble.tar.gz.")],
    include_package: options.IncludePackage = None,
) -> None:
    """Join several models into one, which averages their probabilities."""
    result = api.ensemble(models, output)
    logger.info("wrote %s; its score is not calibrated until you run mcrun calibrate on it", output)
    print_json(result)
