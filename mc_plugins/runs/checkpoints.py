"""Checkpoints: safetensors files that hold a run's progress and the named state of each of its parts."""

import json
import logging
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mc_plugins.archive import migrations
from mc_plugins.archive.format import FORMAT_VERSION, NewerFormatError, stamped, version_of
from mc_plugins.archive.migrations.format_1 import checkpoint_header
from mc_plugins.archive.tensors import pack, prefixed, under, unpack
from mc_plugins.errors import ArchiveError
from mc_plugins.runs.names import CHECKPOINT
from mc_plugins.runs.progress import Progress
from mc_plugins.sources.files import write_bytes
from mc_plugins.types import Array, Json

logger = logging.getLogger(__name__)

_HEADER, _CHECKSUM, _FEATURIZER = "header", "checksum", "featurizer/"


class Checkpoint(NamedTuple):
    """`states` are those of callbacks and metrics.

    `tensors` are as format `version` names them; `training_state` has them by today's names.
    """

    progress: Progress
    states: Mapping[str, Json]
    featurizer_files: Mapping[str, bytes]
    tensors: Mapping[str, Array]
    version: int = FORMAT_VERSION

    def training_state(self, order: migrations.ParameterOrder) -> Mapping[str, Array]:
        tensors = self.tensors
        for migration in migrations.since(self.version):
            tensors = migration.training_state(tensors, order)
        return tensors

    def to_bytes(self) -> bytes:
        header = stamped({"progress": self.progress.to_json(), "states": self.states})
        files = prefixed(_FEATURIZER, self.featurizer_files) | {_HEADER: json.dumps(header).encode()}
        tensors = {**self.tensors, **{name: np.frombuffer(data, np.uint8) for name, data in files.items()}}
        return pack(tensors | {_CHECKSUM: np.array(_checksum(tensors), np.int64)})

    @classmethod
    def from_bytes(cls, data: bytes, label: object = "the checkpoint") -> Self:
        tensors = unpack(data, label)
        recorded = tensors.pop(_CHECKSUM, None)
        is_intact = recorded is not None and recorded.tolist() == _checksum(tensors)
        try:
            header = json.loads(tensors.pop(_HEADER).tobytes()) if _HEADER in tensors else checkpoint_header(tensors)
            version = version_of(header, label)
            if migrations.has_checksums(version) and not is_intact:
                raise ArchiveError(f"{label} does not match its checksum")
            files = {name: tensors.pop(_FEATURIZER + name).tobytes() for name in under(_FEATURIZER, tensors)}
            for migration in migrations.since(version):
                header, files = migration.checkpoint(header, files)
            return cls(Progress.from_json(header["progress"]), header["states"], files, tensors, version)
        except (KeyError, TypeError, ValueError) as error:
            raise ArchiveError(f"{label} holds no readable progress") from error


def _checksum(tensors: Mapping[str, Array]) -> int:
    total = 0
    for name, array in sorted(tensors.items()):
        total = zlib.crc32(f"{name} {array.dtype.name} {list(array.shape)}".encode(), total)
        total = zlib.crc32(array.ravel().view(np.uint8).data, total)
    return total


def checkpoint_paths(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(
        (path for path in folder.glob("checkpoint_*") if CHECKPOINT.fullmatch(path.name)), key=_number, reverse=True
    )


def save_checkpoint(folder: Path, data: bytes, keep: int) -> None:
    older = checkpoint_paths(folder)
    write_bytes(folder / f"checkpoint_{_number(older[0]) + 1 if older else 0:06d}.safetensors", data)
    for path in older[keep - 1 :]:
        path.unlink()


def newest_checkpoint(folder: Path) -> bytes:
    """The newest whole checkpoint, or nothing.

    If there is one, the damaged ones after it are renamed, so that pruning never prefers them.
    """
    damaged: list[Path] = []
    for path in checkpoint_paths(folder):
        data = path.read_bytes()
        if _is_damaged(data, path):
            damaged.append(path)
            continue
        for each in damaged:
            logger.warning("%s is damaged; falling back to the checkpoint before it", each)
            each.replace(each.with_suffix(".damaged"))
        return data
    return b""


def _is_damaged(data: bytes, path: Path) -> bool:
    try:
        Checkpoint.from_bytes(data, path)
    except NewerFormatError:
        raise
    except ArchiveError:
        return True
    return False


def _number(path: Path) -> int:
    return int(path.stem.removeprefix("checkpoint_"))
