"""mcrun score"""

from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.data.readers.answers.predictions import read_predictions
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.scoring.metrics import score_answers, summarize


def score(
    data: options.DataPath,
    predictions: Annotated[str, typer.Argument(help="{id: answer}, or the output of `mcrun predict`.")],
    by_character: options.ByCharacter = False,
    overrides: options.ReaderOverrides = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Score a predictions file by SQuAD's rules."""
    reader = options.reader(overrides, encoding, data)
    examples = read_dataset(data, reader).examples
    answers = read_predictions(predictions, examples, reader)
    print_json(summarize(examples, score_answers(examples, answers, by_character)))
