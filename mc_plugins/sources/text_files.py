"""Opening text, plain, gzipped or in a zip, within the stated limits."""

import codecs
import gzip
import io
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, TextIO

from mc_plugins.errors import ConfigError, DataError
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.limits import RECORD_SIZE, UNPACKED_SIZE

STANDARD_INPUT = "-"
GZIP_MAGIC = b"\x1f\x8b"
ZIP_MAGIC, PARQUET_MAGIC = b"PK\x03\x04", b"PAR1"
_NOT_TEXT = {
    b"%PDF-": "a PDF, not text; `mcrun ask` and `mcrun extract` read one from a file whose name ends in .pdf",
    b"\xd0\xcf\x11\xe0": "an old or encrypted Office file, which is not read; save it as .xlsx, CSV or text",
    ZIP_MAGIC: "a zip or an Office file, not text; a workbook must be a plain file, and a zip must end in .zip",
    PARQUET_MAGIC + b"\x15": "a Parquet file, not text; it is read as data from a plain file",
    b"ARROW1": "an Arrow file, which is not read; save it as Parquet or JSON lines",
    b"\xff\xff\xff\xff": "an Arrow file, which is not read; save it as Parquet or JSON lines",
}
SURROGATE = re.compile("[\ud800-\udfff]")
"""No character: half of a pair that JSON has spelled, or a byte that `surrogateescape` could not decode."""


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
def open_text(
    location: str | Path, encoding: str | None = None, newline: str | None = "", errors: str = "strict"
) -> Iterator[TextIO]:
    """Opens a location, or standard input for `-`. UTF-8's BOM is dropped; the rest is as for `open`."""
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
            if stream.peek(2)[:2] == GZIP_MAGIC:
                stream = stack.enter_context(BoundedGzip(stream, label))
            for magic, kind in _NOT_TEXT.items():
                if stream.peek(len(magic)).startswith(magic):
                    raise DataError(f"{label} is {kind}")
            yield stack.enter_context(io.TextIOWrapper(stream, codec_of(encoding), errors, newline))
    except UnicodeError as error:
        raise DataError(f"{label} is {wrong_encoding(encoding)}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise DataError(f"{label} is cut short or damaged ({error})") from error


def codec_of(encoding: str | None) -> str:
    try:
        "".encode(encoding or "utf-8")
    except LookupError as error:
        raise ConfigError(f"unknown encoding '{encoding}'; name one such as cp1252, utf-16 or shift_jis") from error
    return "utf-8-sig" if codecs.lookup(encoding or "utf-8").name == "utf-8" else str(encoding)


def wrong_encoding(encoding: str | None) -> str:
    return (
        f"not {encoding or 'UTF-8'} text; name its encoding with --encoding (in a config, dataset_reader.encoding), "
        "such as cp1252 or utf-16, or save it as UTF-8"
    )


def has_bad_bytes(text: str) -> bool:
    """Whether text holds a surrogate, as it does for a byte that its encoding does not have."""
    return not text.isascii() and SURROGATE.search(text) is not None


def read_text(location: str | Path, encoding: str | None = None) -> str:
    """A whole file as one passage."""
    with open_text(location, encoding) as file:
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
