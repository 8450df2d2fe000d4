"""mcrun evaluate"""

from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.backends.runtime import DEFAULT_BATCH_SIZE
from mc_plugins.cli import options
from mc_plugins.cli.output import print_json
from mc_plugins.inference.model_names import model_files
from mc_plugins.runs.outputs import refuse_overwrite
from mc_plugins.sources.files import write_json


def evaluate(
    model: options.ModelName,
    data: options.DataPath,
    output_file: options.OutputFile = None,
    predictions_output_file: Annotated[Path | None, typer.Option(help="Write {id: answer} to this file.")] = None,
    index: options.Index = None,
    overrides: options.Overrides = None,
    holdout: options.Holdout = False,
    by_character: options.ByCharacter = False,
    max_span_tokens: options.MaxSpanTokens = None,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    retrieve: options.Retrieve = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    device: options.Device = None,
    precision: options.Precision = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Score a model on labelled data."""
    inputs: list[str | Path | None] = [data, *model_files(model, skimmer), index]
    refuse_overwrite([output_file, predictions_output_file], inputs)
    flags = {
        "dataset_reader.encoding": encoding,
        "decoding.max_span_tokens": max_span_tokens,
        "decoding.retrieve": retrieve,
        "scoring.by_character": by_character,
    }
    metrics = api.evaluate(
        model,
        data,
        skimmer=skimmer,
        always_answer=always_answer,
        overrides=options.merged(overrides, flags),
        holdout=holdout,
        index=index,
        predictions_output_file=predictions_output_file,
        device=device,
        precision=precision,
        backend=backend,
        batch_size=batch_size,
    )
    if output_file:  # First, since printing fails if the pipe's reader has left.
        write_json(output_file, metrics)
    print_json(metrics)
