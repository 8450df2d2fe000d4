"""From a file to its passages, within the stated limits."""

import gzip
import io
import zlib
from contextlib import AbstractContextManager
from pathlib import Path

from mc_plugins.documents.extractors import extractor_for, pdf
from mc_plugins.documents.extractors.plain import PlainExtractor, plain_blocks
from mc_plugins.documents.passages import Passage, passages_of
from mc_plugins.errors import DataError, McError
from mc_plugins.sources.limits import DOCUMENT_SIZE, DOCUMENT_UNPACKED_SIZE
from mc_plugins.sources.muting import muted
from mc_plugins.sources.text_files import GZIP_MAGIC, BoundedGzip


def read_passages(data: bytes, name: str, encoding: str | None = None) -> list[Passage]:
    """The suffix of `name` chooses the extractor, and an unknown one is tried as plain text. Gzip is unpacked."""
    DOCUMENT_SIZE.check(len(data), name)
    if data.startswith(GZIP_MAGIC):
        data = _unpacked(data, name)
    if not data:
        raise DataError(f"{name} is empty")
    extractor = extractor_for(name) or PlainExtractor()
    try:
        passages = passages_of(extractor.blocks(data, name, encoding), extractor.unit)
    except McError as error:
        if isinstance(error.__cause__, ImportError):  # A missing extra leaves the files of other formats readable.
            raise DataError(f"{name}: {error}") from error
        raise
    if not passages:
        raise DataError(f"{name} is empty: it holds no text")
    return passages


def read_file(path: Path, encoding: str | None = None) -> list[Passage]:
    try:
        size = path.stat().st_size
        DOCUMENT_SIZE.check(size, str(path))
        with path.open("rb") as file:
            # A pipe tells no size, and may never end.
            data = file.read() if size else file.read(DOCUMENT_SIZE.value + 1)
    except FileNotFoundError as error:
        raise DataError(f"{path}: no such file") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read ({error.strerror})") from error
    return read_passages(data, str(path), encoding)


def noting_gaps() -> AbstractContextManager[list[str]]:
    """Within the block, a message on each document that is read only in part goes into the list."""
    return muted(pdf.logger)


def text_passages(text: str) -> list[Passage]:
    """The passages of plain text that is already decoded. Blank text has none."""
    return passages_of(plain_blocks(text), "line")


def _unpacked(data: bytes, name: str) -> bytes:
    try:
        unpacked = BoundedGzip(io.BytesIO(data), name).read(DOCUMENT_UNPACKED_SIZE.value + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{name} is cut short or damaged ({error})") from error
    DOCUMENT_UNPACKED_SIZE.check(len(unpacked), name)
    return unpacked
