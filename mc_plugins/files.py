"""Writing files so that a reader sees the old content or the new, never a part."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mc_plugins.errors import McError
from mc_plugins.locations import local_path

PARTIAL_SUFFIX = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` if the block ends without an error."""
    if path.is_dir():
        raise McError(f"{path} is a folder; name a file to write")
    if path.exists() and not path.is_file():  # A device or a pipe, which renaming would destroy.
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        scratch.touch()
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def refuse_overwrite(outputs: Iterable[Path | None], inputs: Iterable[str | Path]) -> None:
    """Refuses an output that is one of the inputs, under any name, or that is named twice."""
    existing = [path for name in inputs if (path := local_path(str(name))).is_file()]
    named = [output for output in outputs if output is not None]
    for index, output in enumerate(named):
        if output.exists() and any(output.samefile(path) for path in existing):
            raise McError(f"{output} is also an input; choose another output path")
        if output.resolve() in [other.resolve() for other in named[:index]]:
            raise McError(f"{output} is named for two outputs; give each its own path")
