"""mcrun distill"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.finetune import outcome_line
from mc_plugins.cli.output import print_json

logger = logging.getLogger(__name__)


def distill(
    teacher: Annotated[str, typer.Argument(help="The MODEL that answers the data.")],
    student: Annotated[str, typer.Argument(help="A MODEL to train further, or a config to train from the start.")],
    data: Annotated[str, typer.Argument(help="Questions and passages in any data format. Answers are optional.")],
    serialization_dir: options.RunPath = None,
    teacher_answers: Annotated[
        Path | None, typer.Option(help="Keep the teacher's answers in this file, to share them between students.")
    ] = None,
    overrides: options.Overrides = None,
    recover: options.Recover = False,
    force: options.Force = False,
    device: options.Device = None,
    precision: options.TrainingPrecision = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Train a student on a teacher's answers."""
    from mc_plugins.backends.hardware import flush_denormals

    flush_denormals()
    folder = serialization_dir or Path("runs", "distilled_" + Path(data).name.partition(".")[0])
    changes = options.merged(overrides, {"trainer.precision": precision, "dataset_reader.encoding": encoding})
    metrics = api.distill(
        teacher,
        student,
        data,
        folder,
        overrides=changes,
        teacher_answers=teacher_answers,
        recover=recover,
        force=force,
        device=device,
    )
    logger.info("%s", outcome_line(metrics, folder, "no test set was scored; run mcrun evaluate on new labelled data"))
    print_json(metrics)
