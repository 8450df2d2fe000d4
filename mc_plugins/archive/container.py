"""A saved model's files, in a gzipped tar or in a folder. A tar is read in memory and never unpacked."""

import contextlib
import gzip
import io
import json
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from mc_plugins.archive.format import MAIN, MEMBER, MEMBER_FOLDER, META, graph_member, version_of
from mc_plugins.errors import ArchiveError, DataError
from mc_plugins.sources.files import current_files, replacing
from mc_plugins.sources.json_text import parse_json
from mc_plugins.sources.limits import UNPACKED_SIZE
from mc_plugins.sources.text_files import BoundedGzip
from mc_plugins.types import Json


def is_export(folder: Path) -> bool:
    """Whether a folder holds a model that `export` wrote, and not just files of the same names."""
    files = current_files(folder)
    return META in files and b'"format_version"' in files[META].read_bytes() and graph_member(MAIN) in files


def refuse_newer(folder: Path) -> None:
    """An export of a later release has files that this one does not know, and so could not replace."""
    with contextlib.suppress(ValueError):  # A damaged one may be replaced.
        version_of(json.loads(current_files(folder)[META].read_bytes()), folder)


def write_tar(path: Path, members: Mapping[str, bytes], compression: int) -> None:
    """The same content gives the same bytes: no time, owner or path is recorded."""
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", compression, file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))


def read_members(path: Path) -> dict[str, bytes]:
    return _folder_members(path) if path.is_dir() else _tar_members(path)


def json_member(members: Mapping[str, bytes], name: str, path: Path) -> Json:
    if name not in members:
        raise ArchiveError(f"{path} is not a whole mc_plugins model: it has no {name}")
    try:
        value = parse_json(members[name].decode())
    except (DataError, UnicodeDecodeError) as error:
        raise ArchiveError(f"{path}: {name} is damaged: {error}") from error
    if not isinstance(value, dict):
        raise ArchiveError(f"{path}: {name} is not a JSON object")
    return value


def _tar_members(path: Path) -> dict[str, bytes]:
    members: dict[str, bytes] = {}
    try:
        with path.open("rb") as file, BoundedGzip(file, str(path)) as stream:
            with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
                for member in tar:
                    name = member.name.removeprefix("./")
                    if member.isdir() and (name == "." or MEMBER_FOLDER.fullmatch(name)):
                        continue
                    if not member.isfile() or member.issparse() or not MEMBER.fullmatch(name):
                        raise ArchiveError(f"{path} is refused: {member.name!r} is no file of an mc_plugins archive")
                    UNPACKED_SIZE.check(member.offset_data + member.size, str(path))
                    members[name] = tar.extractfile(member).read()  # type: ignore[union-attr]
                    if name == META:  # A newer format may hold files that this one does not know.
                        version_of(json_member(members, META, path), path)
            stream.read()  # Only reading to the end checks gzip's checksum.
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ArchiveError(f"{path} is not a whole model.tar.gz ({error})") from error
    return members


def _folder_members(folder: Path) -> dict[str, bytes]:
    members = {}
    for name, path in current_files(folder).items():
        if MEMBER.fullmatch(name):
            if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
                raise ArchiveError(f"{folder} is refused: {name} is a link or not a file")
            members[name] = path.read_bytes()
    return members
