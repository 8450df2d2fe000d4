"""mcrun inspect"""

from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import print_json, printable
from mc_plugins.config import build
from mc_plugins.data import Tokenizer
from mc_plugins.data.features.vectors import VectorFile
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.reports import inspection, plots
from mc_plugins.runs.outputs import refuse_overwrite


def inspect(
    data: options.DataPath,
    tokenizer: Annotated[str, typer.Option(help="A registered tokenizer.")] = "regex",
    language: Annotated[str | None, typer.Option(help="Use spaCy's rules for this language, such as de.")] = None,
    max_passage_tokens: Annotated[int, typer.Option(min=1, help="Count what this limit would drop.")] = 400,
    max_question_tokens: Annotated[int, typer.Option(min=1, help="Count what this limit would drop.")] = 30,
    max_span_tokens: Annotated[int, typer.Option(min=1, help="Count the answers that are longer.")] = 30,
    vectors: Annotated[str | None, typer.Option(help="A vector file whose coverage to measure.")] = None,
    vector_dim: Annotated[int, typer.Option(min=1, help="The width of its vectors.")] = 100,
    plot: Annotated[Path | None, typer.Option(help="Draw the histograms into this .png or .svg file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")] = False,
    by_character: options.ByCharacter = False,
    overrides: options.ReaderOverrides = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Show a data file's lengths, what limits would drop, and the best score that a tokenizer allows."""
    refuse_overwrite([plot], [data, vectors or ""])
    spec = {"type": "spacy", "language": language} if language else tokenizer
    findings = inspection.inspect_dataset(
        read_dataset(data, options.reader(overrides, encoding, data), labelled=False),
        build(Tokenizer, spec, "tokenizer"),  # type: ignore[type-abstract]
        {"passage": max_passage_tokens, "question": max_question_tokens, "answer": max_span_tokens},
        VectorFile(vectors, vector_dim) if vectors else None,
        by_character,
    )
    if plot:
        plots.save(plots.histograms(findings["lengths"]), plot)
    if as_json:
        print_json(findings)
    else:
        print(printable(inspection.as_text(findings)))
