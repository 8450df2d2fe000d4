"""Opening UTF-8 text, plain, gzipped or in a zip, within the stated limits."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from mc_plugins.data.downloads import locate
from mc_plugins.errors import DataError
from mc_plugins.limits import RECORD_SIZE, UNPACKED_SIZE

STANDARD_INPUT = "-"
_GZIP_MAGIC = b"\x1f\x8b"


class BoundedGzip(gzip.GzipFile):
    """A gzip stream that refuses to unpack past the limit."""

    def __init__(self, packed: IO[bytes], label: str) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self._label = label
        if packed.seekable() and packed.seek(0, io.SEEK_END) > 4:
            # The trailer holds the size modulo 2**32: never too high, so good for an early refusal.
            # Deflate packs at most 1,032 to 1, which tells a real trailer from the end of a cut file.
            packed_size = packed.seek(-4, io.SEEK_END)
            claimed = int.from_bytes(packed.read(4), "little")
            if 200 * packed_size < claimed <= 1032 * packed_size:
                UNPACKED_SIZE.check(claimed, label)
        if packed.seekable():
            packed.seek(0)

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(1 << 24), b""))
        return self._counted(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._counted(super().read1(size))

    def _counted(self, data: bytes) -> bytes:
        UNPACKED_SIZE.check(self.tell(), self._label)
        return data


@contextmanager
def open_text(location: str | Path, newline: str | None = "") -> Iterator[TextIO]:
    """Opens a location, or standard input for `-`. A BOM is dropped; `newline` is as for `open`."""
    label = label_of(location)
    try:
        with ExitStack() as stack:
            stream: Any
            if str(location) == STANDARD_INPUT:
                stream = stack.enter_context(open(sys.stdin.fileno(), "rb", closefd=False))
            else:
                path, member = locate(location)
                if path.suffix.lower() == ".zip":
                    stream = stack.enter_context(
                        _open_member(stack.enter_context(zipfile.ZipFile(path)), member, label)
                    )
                else:
                    stream = stack.enter_context(path.open("rb"))
            if stream.peek(2)[:2] == _GZIP_MAGIC:
                stream = stack.enter_context(BoundedGzip(stream, label))
            yield stack.enter_context(io.TextIOWrapper(stream, encoding="utf-8-sig", newline=newline))
    except UnicodeDecodeError as error:
        raise DataError(f"{label} is not UTF-8 text; save it as UTF-8 (in Excel: 'CSV UTF-8')") from error
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise DataError(f"{label} is cut short or damaged ({error})") from error


def read_text(location: str | Path) -> str:
    """A whole file as one passage."""
    with open_text(location) as file:
        text = file.read(RECORD_SIZE.value + 1)
    RECORD_SIZE.check(len(text), label_of(location))
    return text


def is_file(location: str) -> bool:
    """Whether a location can be read twice, as a pipe cannot."""
    return location != STANDARD_INPUT and locate(location).path.is_file()


def label_of(location: str | Path) -> str:
    return "standard input" if str(location) == STANDARD_INPUT else str(location)


def _open_member(archive: zipfile.ZipFile, member: str | None, label: str) -> IO[bytes]:
    names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if member is None and len(names) == 1:
        member = names[0]
    if member not in names or member is None:
        raise DataError(f"{label}: name one member of the zip as '(FILE.zip)MEMBER'; it holds {', '.join(names)}")
    UNPACKED_SIZE.check(archive.getinfo(member).file_size, label)
    return archive.open(member)
