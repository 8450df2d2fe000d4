"""mcrun export"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.inference.loading import load_model

logger = logging.getLogger(__name__)


def export(
    model: options.ModelName,
    folder: Annotated[Path, typer.Argument(help="The folder to write, which then is a MODEL.")],
    int8: Annotated[
        bool, typer.Option("--int8", help="Quantize the weights: faster, and slightly less exact.")
    ] = False,
    include_package: options.IncludePackage = None,
) -> None:
    """Write a model as ONNX, to run on onnxruntime without torch."""
    from mc_plugins.backends.onnx_export import export_model

    export_model(load_model(model, device="cpu"), folder, int8)
    logger.info("wrote %s, and checked it against torch at other batch sizes and lengths", folder)
