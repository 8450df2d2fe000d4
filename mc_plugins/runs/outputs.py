"""Refusing an output that would destroy something of the user's."""

from collections.abc import Collection, Iterable
from pathlib import Path

from mc_plugins.errors import McError
from mc_plugins.runs.names import belongs_to_a_run
from mc_plugins.sources.locations import local_files

# Text written under one of these names would ruin the document that is there, or pass for one.
_DOCUMENTS = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".docx", ".pdf", ".zip", ".gz")


def refuse_overwrite(
    outputs: Iterable[Path | None], inputs: Iterable[str | Path | None], writes: Collection[str] = ()
) -> None:
    """Refuses an output that is an input under any name or a run's file, is named twice, or ends as another format.

    `writes` has the endings of the documents that the command can write.
    """
    existing = [path for location in inputs if location for path in local_files(location)]
    named = [output for output in outputs if output is not None]
    for index, output in enumerate(named):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise McError(f"{output} is also an input; choose another output path")
        if belongs_to_a_run(output):
            raise McError(f"{output} is one of its run's own files; choose another name")
        if output.resolve() in [other.resolve() for other in named[:index]]:
            raise McError(f"{output} is named for two outputs; give each its own path")
        ending = output.suffix.lower()
        if ending in _DOCUMENTS and ending not in writes:
            raise McError(f"{output}: this command does not write {ending} files; choose another ending")
