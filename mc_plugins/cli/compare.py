"""mcrun compare"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import destination, printable
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.errors import ConfigError
from mc_plugins.reports.comparison import compare_predictions, compare_runs
from mc_plugins.reports.tables import Format, render
from mc_plugins.runs.outputs import refuse_overwrite

logger = logging.getLogger(__name__)


def compare(
    paths: Annotated[list[Path], typer.Argument(help="Run folders, or folders of runs; or two predictions files.")],
    baseline: Annotated[
        str | None,
        typer.Option(help="The row to test the others against. Default: the one named baseline, or else the first."),
    ] = None,
    evaluation: Annotated[
        str | None, typer.Option(help="Compare the sweep's evaluations whose names match, such as 'dev*'.")
    ] = None,
    data: Annotated[str | None, typer.Option(help="The labelled data that two predictions files answer.")] = None,
    layout: Annotated[Format, typer.Option("--format")] = Format.TABLE,
    output_file: options.OutputFile = None,
    by_character: options.ByCharacter = False,
    overrides: options.ReaderOverrides = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Tabulate runs with Welch's test, or test two predictions files by a paired bootstrap."""
    refuse_overwrite([output_file], [*paths, data or ""])
    if data is not None and len(paths) == 2:
        reader = options.reader(overrides, encoding, data)
        table = compare_predictions(read_dataset(data, reader).examples, reader, paths[0], paths[1], by_character)
    elif data is not None or any(path.is_file() for path in paths):
        raise ConfigError("to compare predictions, give exactly two files and --data DATA")
    else:
        table = compare_runs(paths, baseline, evaluation)
    with destination(output_file) as output:
        output.write(printable(render(table, layout)))
    if layout is Format.CSV:  # The only layout with no place for notes.
        for note in table.notes:
            logger.warning("%s", note)
