"""Where a command's results go."""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from mc_plugins.sources.files import replacing

# Control characters, and those that reorder text: a terminal would act on them.
_ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _ACTIVE.sub(" ", text)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


@contextmanager
def destination(path: Path | None) -> Iterator[TextIO | codecs.StreamWriter]:
    """Standard output, or a file that changes only if the block succeeds."""
    if path is None:
        yield sys.stdout
    else:
        with replacing(path) as file:
            yield codecs.getwriter("utf-8")(file, "backslashreplace")
