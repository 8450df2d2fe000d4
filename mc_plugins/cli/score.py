"""mcrun score"""

from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.data.labelled import read_dataset
from mc_plugins.data.predictions import read_predictions
from mc_plugins.scoring.metrics import score_answers, summarize


def score(
    data: options.DataPath,
    predictions: Annotated[str, typer.Argument(help="{id: answer}, or the output of `mcrun predict`.")],
    by_character: options.ByCharacter = False,
    overrides: options.ReaderOverrides = "",
    include_package: options.IncludePackage = None,
) -> None:
    """Score a predictions file by SQuAD's rules."""
    examples = read_dataset(data, options.reader(overrides)).examples
    print_json(summarize(examples, score_answers(examples, read_predictions(predictions, examples), by_character)))
