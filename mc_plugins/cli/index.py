"""mcrun index"""

from pathlib import Path
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import print_json


def index(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Documents and folders.")],
    output: Annotated[Path, typer.Option(metavar="INDEX", help="The file to write, or to bring up to date.")],
    hidden: options.Hidden = False,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Keep the text of documents in one file, to ask it quickly. Run again, it reads only what has changed."""
    print_json(api.index(paths, output, encoding=encoding, hidden=hidden))
