"""What must be the same in a run however often it was interrupted. The tests of recovery use it too."""

from pathlib import Path

from mc_plugins.archive import ARCHIVE_NAME, Archive
from mc_plugins.archive.tensors import pack
from mc_plugins.runs.checkpoints import Checkpoint, newest_checkpoint
from mc_plugins.runs.folder import RunFolder
from mc_plugins.types import Json


def outcome(run: Path) -> tuple[list[Json], bytes, bytes]:
    """The metrics without their timings, the best weights, and the last checkpoint's tensors."""
    files = [RunFolder(run).read(path.name) for path in sorted(run.glob("metrics*.json"))]
    metrics = [{key: value for key, value in each.items() if "second" not in key} for each in files]
    weights = Archive.read(run / ARCHIVE_NAME).only_network.tensors
    return metrics, pack(weights), pack(Checkpoint.from_bytes(newest_checkpoint(run)).tensors)
