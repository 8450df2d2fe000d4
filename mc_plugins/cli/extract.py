"""mcrun extract"""

from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.config.jsonnet import from_system
from mc_plugins.sources.json_text import json_line


def extract(
    model: options.ModelName,
    paths: options.DocumentPaths,
    questions: Annotated[
        list[str], typer.Option("--question", "-q", help="A question to ask of each document. Repeatable.")
    ],
    output_file: Annotated[
        Path | None, typer.Option(help="A .csv, .tsv, .xlsx or .jsonl file. Default: JSON lines on standard output.")
    ] = None,
    hidden: options.Hidden = False,
    max_span_tokens: options.MaxSpanTokens = None,
    skimmer: options.Skimmer = None,
    retrieve: options.Retrieve = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Ask each document the same questions, and write a table with a row for each document."""
    flags = {"decoding.max_span_tokens": max_span_tokens, "decoding.retrieve": retrieve}
    answerer = api.load(
        model,
        skimmer=skimmer,
        overrides=options.merged(overrides, flags),
        device=device,
        precision=precision,
        backend=backend,
    )
    asked = [from_system(question) for question in questions]
    rows = api.extract(answerer, paths, asked, output_file=output_file, encoding=encoding, hidden=hidden)
    if output_file is None:
        print("".join(json_line(row) + "\n" for row in rows), end="")
