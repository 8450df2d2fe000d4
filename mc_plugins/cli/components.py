"""mcrun components"""

from typing import Annotated

import typer

from mc_plugins.cli import options


def components(
    kind: Annotated[str | None, typer.Argument(help="Only this kind of part, such as Seq2SeqEncoder.")] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference page of the docs.")] = False,
    plugins: Annotated[bool, typer.Option(help="Include the parts of plugins.")] = True,
    include_package: options.IncludePackage = None,
) -> None:
    """List every registered part and config section, with its arguments and defaults."""
    from mc_plugins.reports import reference

    print((reference.as_markdown if markdown else reference.as_text)(reference.catalogue(kind, plugins)))
