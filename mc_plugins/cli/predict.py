"""mcrun predict"""

import itertools
import logging
import re
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.cli.output import destination
from mc_plugins.data.chunks import chunks, with_pauses
from mc_plugins.data.json_text import json_line
from mc_plugins.data.text_files import is_file, label_of
from mc_plugins.errors import ConfigError
from mc_plugins.files import refuse_overwrite
from mc_plugins.inference.loading import load_model, model_files, reader_of
from mc_plugins.inference.predictor import DEFAULT_BATCH_SIZE, check_top_k
from mc_plugins.inference.records import answer_rows

logger = logging.getLogger(__name__)


def predict(
    model: options.ModelName,
    source: Annotated[str, typer.Argument(metavar="INPUT", help="Questions in any data format, or - for JSON lines.")],
    output_file: options.OutputFile = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    top_k: Annotated[int | None, typer.Option(min=1, help="Also list this many answers, best first.")] = None,
    max_span_tokens: options.MaxSpanTokens = None,
    retrieve: options.Retrieve = None,
    shard: Annotated[str, typer.Option(metavar="I/N", help="Answer records I, I + N, I + 2N ..., from 0.")] = "0/1",
    overrides: options.Overrides = "",
    device: options.Device = None,
    precision: options.Precision = "fp32",
    include_package: options.IncludePackage = None,
) -> None:
    """Answer questions: one JSON line for each record, in order."""
    check_top_k(top_k or 1)
    first, step = _parse_shard(shard)
    refuse_overwrite([output_file], [source, *model_files(model)])
    flags = {"decoding.max_span_tokens": max_span_tokens, "decoding.retrieve": retrieve}
    loaded = load_model(model, options.merged(overrides, flags), device, precision, batch_size)
    rows = itertools.islice(reader_of(loaded.reader_spec(source)).rows(source), first, None, step)
    written = bad = 0
    with destination(output_file) as output:
        for chunk in chunks(rows if is_file(source) else with_pauses(rows)):
            for result in answer_rows(loaded.predictor, chunk, top_k):
                output.write(json_line(result) + "\n")
                written += 1
                if "error" in result and (bad := bad + 1) <= 5:
                    logger.warning("%s, %s", label_of(source), result["error"])
            output.flush()
    if not written:
        logger.warning("%s holds no records", label_of(source))
    if bad:
        logger.warning("%d of %d records got an error instead of an answer", bad, written)
        raise typer.Exit(1)


def _parse_shard(shard: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard)
    if not match or int(match[1]) >= int(match[2]):
        raise ConfigError(f"--shard {shard}: write I/N with I from 0 to N - 1, such as 0/4")
    return int(match[1]), int(match[2])
