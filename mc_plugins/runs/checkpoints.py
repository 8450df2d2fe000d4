"""Checkpoints: safetensors files that carry a run's progress as JSON."""

import dataclasses
import json
import logging
import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from mc_plugins.errors import ArchiveError
from mc_plugins.sources.files import write_bytes
from mc_plugins.backends.torch_network import pack_tensors, unpack_tensors
from mc_plugins.types import Json

logger = logging.getLogger(__name__)

_NAME = re.compile(r"checkpoint_\d{6,}\.safetensors")
_PROGRESS, _CHECKSUM, _FEATURIZER = "progress", "checksum", "featurizer/"


@dataclasses.dataclass
class Progress:
    """Where a run stands. `history` has the metrics of each finished epoch; the next four are the open one's.

    Of the model that it started from, it keeps the validation scores, each test question's F1, and the fingerprints.
    """

    history: list[Json] = dataclasses.field(default_factory=list)
    batch: int = 0
    loss_sum: float = 0.0
    samples: int = 0
    seconds: float = 0.0
    initial: Json | None = None
    setup: Json = dataclasses.field(default_factory=dict)
    initial_test: list[float] = dataclasses.field(default_factory=list)
    initial_seen: list[Json] = dataclasses.field(default_factory=list)

    def after_epoch(self, metrics: Json) -> "Progress":
        return dataclasses.replace(
            self, history=[*self.history, metrics], batch=0, loss_sum=0.0, samples=0, seconds=0.0
        )

    @property
    def epoch(self) -> int:
        return len(self.history)

    @property
    def best(self) -> Json | None:
        """The earliest epoch with the best validation F1; without validation, the last. None: the initial model."""
        if not self.history or "validation_f1" not in self.history[0]:
            return self.history[-1] if self.history else None
        best = max(self.history, key=lambda metrics: metrics["validation_f1"])
        return None if self.initial and self.initial["validation_f1"] >= best["validation_f1"] else best

    @property
    def epochs_since_best(self) -> int:
        return self.epoch - 1 - (self.best["epoch"] if self.best else -1)


class Checkpoint(NamedTuple):
    progress: Progress
    featurizer_files: Mapping[str, bytes]
    tensors: Mapping[str, Tensor]

    def to_bytes(self) -> bytes:
        files = {_FEATURIZER + name: data for name, data in self.featurizer_files.items()}
        files[_PROGRESS] = json.dumps(dataclasses.asdict(self.progress)).encode()
        packed = {name: torch.frombuffer(bytearray(data), dtype=torch.uint8) for name, data in files.items()}
        tensors = {name: tensor.cpu() for name, tensor in self.tensors.items()} | packed
        return pack_tensors(tensors | {_CHECKSUM: _checksum(tensors)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Checkpoint":
        tensors = unpack_tensors(data)
        recorded = tensors.pop(_CHECKSUM, None)  # The first release wrote none.
        if recorded is not None and recorded.tolist() != _checksum(tensors).tolist():
            raise ArchiveError("its content does not match its checksum")
        try:
            progress = Progress(**json.loads(tensors.pop(_PROGRESS).numpy().tobytes()))
        except (KeyError, TypeError, ValueError) as error:
            raise ArchiveError("it holds no readable progress") from error
        names = [name for name in tensors if name.startswith(_FEATURIZER)]
        files = {name.removeprefix(_FEATURIZER): tensors.pop(name).numpy().tobytes() for name in names}
        return cls(progress, files, tensors)


def _checksum(tensors: Mapping[str, Tensor]) -> Tensor:
    total = 0
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(f"{name} {tensor.dtype} {list(tensor.shape)}".encode(), total)
        total = zlib.crc32(tensor.reshape(-1).view(torch.uint8).numpy().data, total)
    return torch.tensor(total)


def checkpoint_paths(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(
        (path for path in folder.glob("checkpoint_*") if _NAME.fullmatch(path.name)), key=_number, reverse=True
    )


def save_checkpoint(folder: Path, data: bytes, keep: int) -> None:
    older = checkpoint_paths(folder)
    write_bytes(folder / f"checkpoint_{_number(older[0]) + 1 if older else 0:06d}.safetensors", data)
    for path in older[keep - 1 :]:
        path.unlink()


def newest_checkpoint(folder: Path) -> bytes:
    """The newest whole checkpoint, or nothing. Damaged ones are set aside, so that pruning never prefers them."""
    for path in checkpoint_paths(folder):
        data = path.read_bytes()
        try:
            Checkpoint.from_bytes(data)
        except ArchiveError:
            logger.warning("%s is damaged; falling back to the checkpoint before it", path)
            path.replace(path.with_suffix(".damaged"))
        else:
            return data
    return b""


def _number(path: Path) -> int:
    return int(path.stem.removeprefix("checkpoint_"))
