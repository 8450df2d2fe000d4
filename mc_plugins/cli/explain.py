"""mcrun explain"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import destination
from mc_plugins.config.jsonnet import from_system
from mc_plugins.errors import ConfigError
from mc_plugins.inference.model_names import model_files
from mc_plugins.runs.outputs import refuse_overwrite
from mc_plugins.sources.json_text import json_line
from mc_plugins.sources.text_files import read_text

logger = logging.getLogger(__name__)


def explain(
    model: options.ModelName,
    question: Annotated[list[str], typer.Option("--question", "-q", help="Repeat it to see questions side by side.")],
    file: Annotated[str | None, typer.Argument(help="The passage as a text file, or - for standard input.")] = None,
    context: Annotated[str | None, typer.Option(help="The passage itself, instead of a file.")] = None,
    output_file: Annotated[
        Path | None, typer.Option(help="Default: explanation.html; for JSON, standard output.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON instead of HTML.")] = False,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    device: options.Device = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Show what the gate, the memory and the attention do with a passage."""
    from mc_plugins.reports.pages import explanation_page

    if (file is None) == (context is None):
        raise ConfigError("give the passage as a FILE or with --context, and not both")
    as_json = as_json or (output_file is not None and output_file.suffix.lower() == ".json")
    output_file = output_file or (None if as_json else Path("explanation.html"))
    refuse_overwrite([output_file], [file or "", *model_files(model, skimmer)])
    passage = read_text(file, encoding) if file else from_system(context or "")
    answerer = api.load(model, skimmer=skimmer, always_answer=always_answer, device=device, backend=backend)
    explanations = [answerer.explain(from_system(each), passage) for each in question]
    with destination(output_file) as output:
        output.write(json_line(explanations) + "\n" if as_json else explanation_page(explanations))
    if output_file:
        logger.info("wrote %s", output_file)
