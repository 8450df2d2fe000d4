"""The archive format: JSON, a featurizer's files and safetensors weights, read in memory and never unpacked."""

import dataclasses
import gzip
import io
import json
import re
import tarfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from mc_plugins.sources.json_text import parse_json
from mc_plugins.sources.text_files import BoundedGzip
from mc_plugins.errors import ArchiveError, DataError
from mc_plugins.sources.files import current_files, replacing, write_together
from mc_plugins.scoring.settings import Decoding
from mc_plugins.sources.limits import UNPACKED_SIZE
from mc_plugins.sources.locations import without_secrets
from mc_plugins.types import Json
from mc_plugins.version import VERSION

FORMAT_VERSION = 1
ARCHIVE_NAME = "model.tar.gz"
META, CONFIG = "meta.json", "config.json"
WEIGHTS, ONNX_NETWORK = "weights.safetensors", "model.onnx"
_FEATURIZER = "featurizer/"
_MEMBER = re.compile(r"meta\.json|config\.json|weights\.safetensors|model\.onnx|featurizer/\w[\w.-]*")


def check_format(meta: Any, label: object) -> None:
    version = meta.get("format_version") if isinstance(meta, dict) else None
    if not isinstance(version, int):
        raise ArchiveError(f"{label} records no format version, so mc_plugins did not write it")
    if version > FORMAT_VERSION:
        raise ArchiveError(
            f"{label} has format version {version}, from mc_plugins {meta.get('package_version')}; "
            f"this is {VERSION}, which reads up to {FORMAT_VERSION}. Upgrade mc_plugins to open it."
        )


def is_export(folder: Path) -> bool:
    """Whether a folder holds a model that `export` wrote, and not just files of the same names."""
    files = current_files(folder)
    if META not in files or ONNX_NETWORK not in files:
        return False
    return b'"format_version"' in files[META].read_bytes()


def stamped(meta: Json) -> Json:
    return meta | {"format_version": FORMAT_VERSION, "package_version": VERSION}


@dataclasses.dataclass(frozen=True)
class Archive:
    """`network` holds safetensors weights or, if `exported`, an ONNX graph."""

    config: Json
    meta: Json
    featurizer_files: Mapping[str, bytes]
    network: bytes
    exported: bool = False

    def with_decoding(self, decoding: Decoding) -> Self:
        return dataclasses.replace(self, config=self.config | {"decoding": dataclasses.asdict(decoding)})

    def members(self) -> dict[str, bytes]:
        return {
            META: json.dumps(stamped(self.meta), indent=2).encode(),
            CONFIG: json.dumps(_without_secrets(self.config), indent=2).encode(),
            **{_FEATURIZER + name: data for name, data in self.featurizer_files.items()},
            ONNX_NETWORK if self.exported else WEIGHTS: self.network,
        }

    def write(self, path: Path, compression: int = 6) -> None:
        """The same content gives the same bytes: no time, owner or path is recorded."""
        with (
            replacing(path) as file,
            gzip.GzipFile("", "wb", compression, file, mtime=0) as packed,
            tarfile.open(fileobj=packed, mode="w") as tar,
        ):
            for name, data in self.members().items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))

    def write_folder(self, folder: Path) -> None:
        write_together(folder, self.members())

    @classmethod
    def read(cls, path: Path) -> Self:
        """Opens a `model.tar.gz`, or an exported folder."""
        members = _folder_members(path) if path.is_dir() else _tar_members(path)
        if META not in members:
            raise ArchiveError(f"{path} is not an mc_plugins archive: it has no {META}")
        meta = _parse(members, META, path)
        check_format(meta, path)
        network = members.get(WEIGHTS) or members.get(ONNX_NETWORK)
        if network is None or CONFIG not in members:
            raise ArchiveError(f"{path} is incomplete: it lacks its config or its weights")
        files = {name.removeprefix(_FEATURIZER): data for name, data in members.items() if name.startswith(_FEATURIZER)}
        return cls(_parse(members, CONFIG, path), meta, files, network, exported=WEIGHTS not in members)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    return without_secrets(value) if isinstance(value, str) else value


def _parse(members: Mapping[str, bytes], name: str, path: Path) -> Json:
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
                    if member.isdir() and name in (".", _FEATURIZER.rstrip("/")):
                        continue
                    if not member.isfile() or member.issparse() or not _MEMBER.fullmatch(name):
                        raise ArchiveError(f"{path} is refused: {member.name!r} is no file of an mc_plugins archive")
                    UNPACKED_SIZE.check(member.offset_data + member.size, str(path))
                    members[name] = tar.extractfile(member).read()  # type: ignore[union-attr]
                    if name == META:  # A newer format may hold files that this one does not know.
                        check_format(_parse(members, META, path), path)
            stream.read()  # Only reading to the end checks gzip's checksum.
    except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ArchiveError(f"{path} is not a whole model.tar.gz ({error})") from error
    return members


def _folder_members(folder: Path) -> dict[str, bytes]:
    members = {}
    for name, path in current_files(folder).items():
        if _MEMBER.fullmatch(name):
            if not path.is_file() or not path.resolve().is_relative_to(folder.resolve()):
                raise ArchiveError(f"{folder} is refused: {name} is a link or not a file")
            members[name] = path.read_bytes()
    return members
