"""A run's folder: who may write it, what it records, and whether a run may go on in it."""

import contextlib
import gzip
import json
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mc_plugins.config.overrides import differences
from mc_plugins.errors import ArchiveError, TrainingError
from mc_plugins.files import PARTIAL_SUFFIX, replacing, write_json
from mc_plugins.inference.archive import CONFIG, check_format, stamped
from mc_plugins.types import Json

RUN, METRICS, LOG, EVENTS, EVALUATIONS = "run.json", "metrics.json", "out.log", "tensorboard", "evaluations"
VALIDATION_SPANS = "validation_spans.json.gz"
_LOCK = ".lock"
_WRITTEN_BY_A_RUN = re.compile(
    r"(run|config|metrics|metrics_epoch_\d+)\.json|out\.log|model\.tar\.gz|checkpoint_\d+\.\w+|tensorboard|evaluations"
    r"|validation_spans\.json\.gz"
)
_FREE_KEYS = {
    "data_loader": ("max_tokens",),
    "trainer": ("precision", "compile", "checkpoint_minutes", "keep_checkpoints"),
}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def is_run(self) -> bool:
        with contextlib.suppress(ArchiveError):
            return "package_version" in self.read(RUN)
        return False

    def read(self, name: str) -> Json:
        try:
            value = json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            raise ArchiveError(f"{self.path} is not a whole run folder: cannot read its {name}") from error
        if not isinstance(value, dict):
            raise ArchiveError(f"{self.path / name} is not a JSON object")
        if name == RUN and "package_version" in value:
            check_format(value, self.path)
        return value

    def epochs(self) -> list[Json]:
        """The metrics of each finished epoch, in order."""
        epochs = [self.read(path.name) for path in self.path.glob("metrics_epoch_*.json")]
        return sorted(epochs, key=lambda metrics: metrics["epoch"])

    def own_files(self) -> list[Path]:
        """What the run wrote, as opposed to what a user has put beside it."""
        return [path for path in sorted(self.path.iterdir()) if _WRITTEN_BY_A_RUN.fullmatch(path.name)]

    @contextlib.contextmanager
    def claimed(self, recover: bool, force: bool) -> Iterator[None]:
        """Holds the folder for one run. Nothing in it is changed until `begin`."""
        if recover and force:
            raise TrainingError("--recover goes on with a run and --force deletes it; give one of them")
        if self.path.is_file():
            raise TrainingError(f"{self.path} is a file; name a folder for the run")
        if (self.path / RUN).exists():
            self.read(RUN)
        if not self.is_run and any(not _is_scratch(path) for path in self.path.glob("*")):
            raise TrainingError(
                f"{self.path} is not empty and is not a run, so it is left alone; choose another with -s"
            )
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            # A killed run's processes may take a moment to go.
            lock = FileLock(self.path / _LOCK).acquire(timeout=3)
        except Timeout as error:
            raise TrainingError(f"another run is writing {self.path}; stop it, or choose another folder") from error
        try:
            with lock:
                if self.is_run and not (recover or force):
                    raise TrainingError(f"{self.path} holds a run; pass --recover to go on, or --force to replace it")
                yield
        finally:
            if is_new and not self.is_run:
                shutil.rmtree(self.path, ignore_errors=True)

    def check_same_config(self, config: Json) -> None:
        if not (self.path / CONFIG).exists():
            return
        changes = [
            f"\n  {path}: {json.dumps(old)} -> {json.dumps(new)}"
            for path, old, new in differences(essential(self.read(CONFIG)), essential(config))
            if not (path == "trainer.num_epochs" and _is_raised(old, new))
        ]
        if changes:
            raise TrainingError(f"cannot recover {self.path}, because its config has changed:{''.join(changes)}")

    def check_same_data(self, data: Json) -> None:
        changes = [f"\n  {path}: {old} -> {new}" for path, old, new in differences(self.read(RUN)["data"], data)]
        if changes:
            raise TrainingError(f"cannot recover {self.path}, because its data has changed:{''.join(changes)}")

    def begin(self, config: Json, record: Json, replace: bool) -> None:
        """Records the run. `replace` first deletes what an earlier run wrote, and no other file."""
        for path in [*self.path.glob(f".*{PARTIAL_SUFFIX}"), *(self.own_files() if replace else ())]:
            if path.name != RUN:  # It marks the folder as a run, should the deleting be cut short.
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        write_json(self.path / RUN, stamped(record))
        write_json(self.path / CONFIG, config)


def essential(config: Json) -> Json:
    """The config without the keys that only say how a run is carried out."""
    sections = {
        section: {key: value for key, value in config.get(section, {}).items() if key not in keys}
        for section, keys in _FREE_KEYS.items()
    }
    return config | sections


def write_spans(path: Path, spans: Sequence[tuple[int | None, int | None]]) -> None:
    """The start and end of each question's answer, in the order of the data. They hold none of its text."""
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(json.dumps(spans).encode(), mtime=0))


def _is_scratch(path: Path) -> bool:
    return path.name == _LOCK or path.name.endswith(PARTIAL_SUFFIX)


def _is_raised(old: Any, new: Any) -> bool:
    return not (isinstance(old, int) and isinstance(new, int)) or new > old
