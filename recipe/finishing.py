"""From the run's best weights to the archive that ships."""

import dataclasses
from pathlib import Path

import numpy as np

from mc_plugins import Example
from mc_plugins.archive import ARCHIVE_NAME, Archive
from mc_plugins.archive.format import MAIN
from mc_plugins.archive.tables import ROW_SCALES
from mc_plugins.data.fingerprints import TRAINING, fingerprints
from mc_plugins.inference.calibrating import calibrated
from mc_plugins.inference.loading import ModelSource
from mc_plugins.types import Array


def finished(run: Path, public: list[Example], held_out: list[Example]) -> Archive:
    """Calibrated, and small. Of its training data it recognises `public`, and not what the recipe generated."""
    archive = Archive.read(run / ARCHIVE_NAME)
    network = archive.only_network
    tensors = {name: _compressible(name, tensor) for name, tensor in network.tensors.items()}
    seen = [each for each in archive.meta["seen"] if each["use"] != TRAINING and "prints" in each]
    source = ModelSource(
        Archive(
            archive.spec | {"decoding": archive.spec["decoding"] | {"threshold": None}},
            archive.meta | {"seen": [fingerprints(public, TRAINING), *seen]},
            {MAIN: dataclasses.replace(network, tensors=tensors)},
        )
    )
    return calibrated(source, source.load(), held_out)[0]


def _compressible(name: str, tensor: Array) -> Array:
    """Rounded as in fp16, the last 13 bits of each number are zero."""
    if tensor.dtype != np.float32 or name.endswith(ROW_SCALES):
        return tensor
    return tensor.astype(np.float16).astype(np.float32)
