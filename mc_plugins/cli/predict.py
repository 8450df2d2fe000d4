"""mcrun predict"""

import functools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.backends.runtime import DEFAULT_BATCH_SIZE, Runtime
from mc_plugins.cli import options
from mc_plugins.cli.output import destination
from mc_plugins.data.readers.answers.answer_tables import TABLE_ENDINGS, AnswerTable
from mc_plugins.data.readers.chunks import chunks, with_pauses
from mc_plugins.data.readers.fields import Row
from mc_plugins.documents.records import answer_rows_from
from mc_plugins.documents.searching import Documents
from mc_plugins.errors import ConfigError
from mc_plugins.inference.loading import load_model, reading_overrides
from mc_plugins.inference.model_names import model_files
from mc_plugins.inference.predictor import check_top_k
from mc_plugins.inference.records import answer_rows
from mc_plugins.runs.outputs import refuse_overwrite
from mc_plugins.sources.json_text import json_line
from mc_plugins.sources.text_files import is_file, label_of
from mc_plugins.types import Json

logger = logging.getLogger(__name__)

_ERRORS_SHOWN = 5


def predict(
    model: options.ModelName,
    source: Annotated[
        str, typer.Argument(metavar="INPUT", help="Questions in any data format, or - for standard input.")
    ],
    output_file: Annotated[
        Path | None, typer.Option(help="Write to this file: a table if it ends in .csv, .tsv or .xlsx.")
    ] = None,
    index: options.Index = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    top_k: Annotated[int | None, typer.Option(min=1, help="Also list this many answers, best first.")] = None,
    max_span_tokens: options.MaxSpanTokens = None,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    retrieve: options.Retrieve = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Answer records I, I + N, I + 2N ..., from 0.")] = "0/1",
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Answer questions: one JSON line for each record, in order, or the input as a table with its answers."""
    check_top_k(top_k or 1)
    first, step = _parse_shard(shard)
    inputs: list[str | Path | None] = [source, *model_files(model, skimmer), index]
    refuse_overwrite([output_file or Path("/dev/stdout")], inputs, TABLE_ENDINGS)
    documents = Documents.of_index(index) if index else None
    flags = {
        "dataset_reader.encoding": encoding,
        "decoding.max_span_tokens": max_span_tokens,
        "decoding.retrieve": retrieve,
    }
    changes = reading_overrides(options.merged(overrides, flags), skimmer, always_answer)
    loaded = load_model(model, changes, Runtime(device, precision, backend, batch_size))
    reader = loaded.data.reader(source)
    rows = (reader.without_contexts() if documents else reader).rows(source)
    answer = functools.partial(answer_rows_from, documents) if documents else answer_rows
    rows = (row for row in rows if row.number is None or (row.number - 1) % step == first)
    written = bad = 0
    with _output(output_file, top_k or 1, is_shard=step > 1, is_from_index=bool(index)) as write:
        for chunk in chunks(rows if is_file(source) else with_pauses(rows)):
            results = list(answer(loaded.predictor, [row for row in chunk if row.is_record], top_k))
            write(chunk, results)
            written += len(results)
            for error in (result["error"] for result in results if "error" in result):
                bad += 1
                if bad <= _ERRORS_SHOWN:
                    logger.warning("%s, %s", label_of(source), error)
    if not written:
        logger.warning("%s holds no records", label_of(source))
    if bad:
        logger.warning("%d of %d records got an error instead of an answer", bad, written)
        raise typer.Exit(1)


@contextmanager
def _output(
    path: Path | None, top_k: int, is_shard: bool, is_from_index: bool
) -> Iterator[Callable[[list[Row], list[Json]], None]]:
    """Yields a function that takes some rows, and the results of those that are records."""
    if path and path.suffix.lower() in TABLE_ENDINGS:
        table = AnswerTable(path, top_k, has_gaps=is_shard, is_from_index=is_from_index)

        def add_rows(rows: list[Row], results: list[Json]) -> None:
            remaining = iter(results)
            for row in rows:
                table.add(row, next(remaining) if row.is_record else None)

        yield add_rows
        table.write()
        return
    with destination(path) as output:

        def write_lines(_: list[Row], results: list[Json]) -> None:
            output.write("".join(json_line(result) + "\n" for result in results))
            output.flush()

        yield write_lines


def _parse_shard(shard: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not match or int(match[1]) >= int(match[2]):
        raise ConfigError(f"--shard {shard}: write I/N with I from 0 to N - 1, such as 0/4")
    return int(match[1]), int(match[2])
