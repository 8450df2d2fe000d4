"""What must be the same in a run however often it was interrupted. The tests of recovery use it too."""

from pathlib import Path

from mc_plugins.archive.container import ARCHIVE_NAME, Archive
from mc_plugins.runs.checkpoints import Checkpoint, newest_checkpoint
from mc_plugins.runs.folder import RunFolder
from mc_plugins.types import Json


def outcome(run: Path) -> tuple[list[Json], bytes, Json]:
    """The metrics without their timings, the best weights, and the last checkpoint's tensors."""
    files = [RunFolder(run).read(path.name) for path in sorted(run.glob("metrics*.json"))]
    metrics = [{key: value for key, value in each.items() if "second" not in key} for each in files]
    tensors = Checkpoint.from_bytes(newest_checkpoint(run)).tensors
    return metrics, Archive.read(run / ARCHIVE_NAME).network, {name: x.tolist() for name, x in tensors.items()}
