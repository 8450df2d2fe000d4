"""Writing files so that a reader sees the old content or the new, never a part."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from mc_plugins.errors import McError

_SCRATCH = re.compile(r"\.(.+)\.\d+\.partial")
_PENDING = ".pending-files"
_MOST_LINKS = 40


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yields a file that takes the place of `path` if the block ends without an error.

    A stream, a pipe or a device is written to as it is.
    """
    if path.is_dir():
        raise McError(f"{path} is a folder; name a file to write")
    descriptor = _descriptor_of(path)
    if descriptor is not None or (path.exists() and not path.is_file()):
        # Opening a stream by name would start a file behind it afresh.
        with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
            yield stream
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_for(target)
    try:
        with scratch.open("wb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def _descriptor_of(path: Path) -> int | None:
    """The open descriptor that a name such as /dev/stdout or /dev/fd/3 stands for."""
    descriptors = Path("/dev/fd").resolve()
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == descriptors:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _scratch_for(target: Path) -> Path:
    return target.with_name(f".{target.name}.{os.getpid()}.partial")


def scratch_target(path: Path) -> str | None:
    """If a killed write could have left this file, the name that it was to take."""
    match = _SCRATCH.fullmatch(path.name)
    return match[1] if match else None


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replaces several files of a folder at one moment, as `current_files` sees it. Its other files stay.

    They are written aside, and one renaming makes them the pending files, which then move into place. Wherever that
    is cut short, the pending files and those already moved are the whole new set.
    """
    _settle(folder)
    scratch = _scratch_for(folder / _PENDING)
    try:
        for name, data in files.items():
            write_bytes(scratch / name, data)
            if (folder / name).exists():
                shutil.copymode(folder / name, scratch / name)
        scratch.rename(folder / _PENDING)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    _settle(folder)


def current_files(folder: Path) -> dict[str, Path]:
    """What a folder and its subfolders hold, by name, with the pending files of `write_together` in their places."""
    return _files_in(folder) | _files_in(folder / _PENDING)


def _files_in(folder: Path) -> dict[str, Path]:
    entries = [path for path in folder.glob("*") if _PENDING not in (path.name, scratch_target(path))]
    inner = [path for entry in entries for path in entry.glob("*")]
    return {path.relative_to(folder).as_posix(): path for path in entries + inner}


def _settle(folder: Path) -> None:
    """Finishes or clears away what an earlier `write_together` left."""
    for name, path in _files_in(folder / _PENDING).items():
        if path.is_file():
            (folder / name).parent.mkdir(exist_ok=True)
            path.replace(folder / name)
    for path in folder.glob(".*"):
        if _PENDING in (path.name, scratch_target(path)):
            shutil.rmtree(path)


def file_checksum(*paths: Path) -> str:
    """SHA-256 of the files' content, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
