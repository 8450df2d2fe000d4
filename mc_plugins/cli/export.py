"""mcrun export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.archive.tables import TableStorage
from mc_plugins.cli import options
from mc_plugins.inference.loading import reading_overrides

logger = logging.getLogger(__name__)


def export(
    model: options.ModelName,
    folder: Annotated[Path, typer.Argument(help="The folder to write, which then is a MODEL.")],
    int8: Annotated[
        bool | None,
        typer.Option(help="Quantize the weights: faster, and slightly less exact. Default: only a transformer's."),
    ] = None,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    frozen_tables: Annotated[
        TableStorage | None,
        typer.Option(help="How to store word vectors and other frozen tables. Default: as the model has them."),
    ] = None,
    overrides: options.Overrides = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Write a model as ONNX, to run on onnxruntime without torch."""
    from mc_plugins.inference.saving import export_model

    export_model(model, folder, int8, frozen_tables, reading_overrides(overrides, skimmer, always_answer))
    logger.info("wrote %s", folder)
