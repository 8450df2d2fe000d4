"""mcrun report"""

import logging
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.errors import ConfigError
from mc_plugins.reports import plots
from mc_plugins.reports.runs import run_inputs
from mc_plugins.runs.outputs import refuse_overwrite
from mc_plugins.sources.files import write_text

logger = logging.getLogger(__name__)


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Run folders, or folders of runs.")],
    output_file: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    data: Annotated[
        str | None, typer.Option(help="Labelled data to analyse. Default: each run's validation data.")
    ] = None,
    curves_only: Annotated[bool, typer.Option("--curves-only", help="Draw learning curves and run no model.")] = False,
    plots_dir: Annotated[Path | None, typer.Option(help="Also save each plot into this folder.")] = None,
    plot_format: Annotated[str, typer.Option(help="png or svg.")] = "png",
    device: options.Device = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Write one HTML file with learning curves, scores by kind of question, calibration and mistakes."""
    from mc_plugins.reports.run_report import build_report

    if plot_format not in plots.FORMATS:
        raise ConfigError(f"--plot-format must be {' or '.join(plots.FORMATS)}, not '{plot_format}'")
    refuse_overwrite([output_file], [data or "", *run_inputs(runs)])
    page, figures = build_report(runs, data, not curves_only, device)
    write_text(output_file, page)
    if plots_dir:
        for name, figure in figures.items():
            plots.save(figure, plots_dir / f"{name}.{plot_format}")
    logger.info("wrote %s", output_file)
