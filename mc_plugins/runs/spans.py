"""The start and end of each question's answer, in the order of the data. They hold none of its text."""

import gzip
import json
from collections.abc import Sequence
from pathlib import Path

from mc_plugins.sources.files import write_bytes
from mc_plugins.types import Span


def write_spans(path: Path, spans: Sequence[Span]) -> None:
    offsets = [(span.start, span.end) for span in spans]
    write_bytes(path, gzip.compress(json.dumps(offsets).encode(), mtime=0))
