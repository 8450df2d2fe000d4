"""Checkpoints: safetensors files that carry a run's progress as JSON."""

import dataclasses
import json
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from mc_plugins.errors import ArchiveError
from mc_plugins.files import replacing
from mc_plugins.inference.torch_network import pack_tensors, unpack_tensors
from mc_plugins.types import Json

logger = logging.getLogger(__name__)

_NAME = re.compile(r"checkpoint_(\d+)\.safetensors")
_PROGRESS, _FEATURIZER = "progress", "featurizer/"


@dataclasses.dataclass
class Progress:
    """Where a run stands. `history` has the metrics of each finished epoch; the next four are the open one's."""

    history: list[Json] = dataclasses.field(default_factory=list)
    batch: int = 0
    loss_sum: float = 0.0
    samples: int = 0
    seconds: float = 0.0
    initial: Json | None = None
    setup: Json = dataclasses.field(default_factory=dict)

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
        return pack_tensors({**self.tensors, **packed})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Checkpoint":
        tensors = unpack_tensors(data)
        try:
            progress = Progress(**json.loads(tensors.pop(_PROGRESS).numpy().tobytes()))
        except (KeyError, TypeError, ValueError) as error:
            raise ArchiveError("it holds no readable progress") from error
        names = [name for name in tensors if name.startswith(_FEATURIZER)]
        files = {name.removeprefix(_FEATURIZER): tensors.pop(name).numpy().tobytes() for name in names}
        return cls(progress, files, tensors)


def checkpoint_paths(folder: Path) -> list[Path]:
    """Newest first."""
    return sorted(
        (path for path in folder.glob("checkpoint_*") if _NAME.fullmatch(path.name)), key=_number, reverse=True
    )


def save_checkpoint(folder: Path, data: bytes, keep: int) -> None:
    older = checkpoint_paths(folder)
    with replacing(folder / f"checkpoint_{_number(older[0]) + 1 if older else 0:06d}.safetensors") as scratch:
        scratch.write_bytes(data)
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
