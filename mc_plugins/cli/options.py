"""Arguments that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.config import build, default_part
from mc_plugins.config.jsonnet import parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.config.plugins import include_packages
from mc_plugins.data.readers import DatasetReader
from mc_plugins.documents.corrected_tables import with_table_reader
from mc_plugins.types import Json


def _include(names: list[str] | None) -> list[str] | None:
    include_packages(names or ())
    return names


ModelName = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A run folder, a model.tar.gz, an exported folder, builtin, careful or hf://NAME."
    ),
]
DataPath = Annotated[str, typer.Argument(metavar="DATA", help="SQuAD, JSON lines, MRQA, CSV, TSV, xlsx or Parquet.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--overrides", "-o", help="A Jsonnet object merged into the config; keys may be dotted. Repeatable."),
]
ReaderOverrides = Annotated[
    list[str] | None, typer.Option("--overrides", "-o", help="A Jsonnet object that sets dataset_reader. Repeatable.")
]
Encoding = Annotated[str | None, typer.Option(help="The encoding of the input text, such as cp1252. Default: UTF-8.")]
IncludePackage = Annotated[
    list[str] | None,
    typer.Option("--include-package", callback=_include, help="A module that registers parts. May be repeated."),
]
Device = Annotated[
    str | None,
    typer.Option(help="cpu, cuda, cuda:N or mps; to train, also cuda:N,M. Default: cuda if it is there, else cpu."),
]
Precision = Annotated[
    str | None,
    typer.Option(help="fp32, bf16, fp16, int8 or auto. Default: int8 for a transformer on a CPU, else fp32."),
]
Backend = Annotated[str | None, typer.Option(help="onnxruntime or torch. Default: onnxruntime on a CPU, if it can.")]
Skimmer = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A faster model that picks the sentences for MODEL to read.")
]
AlwaysAnswer = Annotated[bool, typer.Option("--always-answer", help="Give the best span, and never abstain.")]
TrainingPrecision = Annotated[
    str | None, typer.Option(help="fp32, bf16 or fp16. Default: bf16 where the hardware has it, else fp32.")
]
BatchSize = Annotated[int, typer.Option(min=1, help="Windows in one pass of the network.")]
MaxSpanTokens = Annotated[int | None, typer.Option(min=1, help="The longest answer. Default: the model's own limit.")]
Retrieve = Annotated[
    int | None, typer.Option(min=1, help="Read only this many passages or windows, those that BM25 ranks best.")
]
Index = Annotated[Path | None, typer.Option(help="Answer from this index, which mcrun index wrote.")]
Hidden = Annotated[bool, typer.Option("--hidden", help="Also read hidden files and folders.")]
DocumentPaths = Annotated[
    list[str], typer.Argument(metavar="PATH...", help="Documents, folders or an index; - for standard input.")
]
ByCharacter = Annotated[bool, typer.Option("--by-character", help="Score Chinese and Japanese by character.")]
OutputFile = Annotated[Path | None, typer.Option(help="Write the result to this file.")]
RunPath = Annotated[
    Path | None, typer.Option("--serialization-dir", "-s", help="The run folder. Default: under runs/.")
]
Recover = Annotated[bool, typer.Option("--recover", "-r", help="Go on from the run's last checkpoint.")]
Force = Annotated[bool, typer.Option("--force", "-f", help="Replace the run that is in the folder.")]
MaxMinutes = Annotated[
    float | None,
    typer.Option(min=0, help="Stop at a checkpoint after this long, with status 0. The same command goes on."),
]
Holdout = Annotated[bool, typer.Option("--holdout", help="Use only the part of DATA that the model's config held out.")]


def merged(overrides: list[str] | None, flags: Json) -> list[Json]:
    """The overrides, with the flags that were given as the last of them."""
    given = {key: value for key, value in flags.items() if value}
    return parse_overrides([*(overrides or ()), *([given] if given else [])])


def reader(overrides: list[str] | None, encoding: str | None, data: str) -> DatasetReader:
    """The reader for a command that has no config but this one key."""
    config = apply_overrides({}, *with_table_reader(data, merged(overrides, {"dataset_reader.encoding": encoding})))
    return build(_ReaderOnly, config).dataset_reader


@dataclass(frozen=True)
class _ReaderOnly:
    dataset_reader: DatasetReader = default_part("auto")
