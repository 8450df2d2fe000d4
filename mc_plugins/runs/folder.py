"""A run's folder: who may write it, what it records, and whether a run may go on in it."""

import contextlib
import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from mc_plugins.config.overrides import ABSENT, differences
from mc_plugins.errors import ArchiveError, TrainingError
from mc_plugins.sources.files import file_checksum, scratch_target, write_bytes, write_json
from mc_plugins.archive.container import ARCHIVE_NAME, CONFIG, check_format, stamped
from mc_plugins.sources.locations import local_files
from mc_plugins.runs.names import EPOCH_METRICS, RUN, WRITTEN_BY_A_RUN
from mc_plugins.types import Json

METRICS, LOG, EVENTS, EVALUATIONS = "metrics.json", "out.log", "tensorboard", "evaluations"
VALIDATION_SPANS = "validation_spans.json.gz"
RESCORING = "rescoring"
"""The key under which a sweep notes what one of its evaluations was made from."""
_LOCK = ".lock"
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
        epochs = [self.read(path.name) for path in self.path.glob("*") if EPOCH_METRICS.fullmatch(path.name)]
        return sorted(epochs, key=lambda metrics: metrics["epoch"])

    def own_files(self) -> list[Path]:
        """What the run wrote, as opposed to what a user has put beside it."""
        paths = sorted([*self.path.glob("*"), *self.path.glob(f"{EVENTS}/*")])
        named = {path.relative_to(self.path).as_posix(): path for path in paths if path.is_file()}
        of_a_sweep = [path for path in self.path.glob(f"{EVALUATIONS}/*.json") if RESCORING in _object_in(path)]
        return [path for name, path in named.items() if WRITTEN_BY_A_RUN.fullmatch(name)] + of_a_sweep

    def refuse_own_files(self, inputs: Iterable[str]) -> None:
        """A run writes over its own files, so none of them can be what it reads."""
        own = {path.resolve() for path in self.own_files()}
        for location in inputs:
            if own.intersection(path.resolve() for path in local_files(location)):
                raise TrainingError(f"{location} is an input, and a run in {self.path} writes it; choose another -s")

    @contextlib.contextmanager
    def claimed(self, recover: bool, force: bool) -> Iterator[None]:
        """Holds the folder for one run. Nothing in it is changed until `begin`."""
        if recover and force:
            raise TrainingError("--recover goes on with a run and --force deletes it; give one of them")
        if self.path.is_file():
            raise TrainingError(f"{self.path} is a file; name a folder for the run")
        if (self.path / RUN).exists():
            self.read(RUN)
        if not self.is_run and any(path.name != _LOCK and not _is_scratch(path) for path in self.path.glob("*")):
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
                (self.path / _LOCK).unlink(missing_ok=True)
                with contextlib.suppress(OSError):  # Someone has put a file in it since.
                    self.path.rmdir()

    def config_changes(self, config: Json) -> list[tuple[str, Any, Any]]:
        """The first release counted every word, which a config now has to ask for. That is no change."""
        changes = differences(essential(self.read(CONFIG)), essential(config))
        return [change for change in changes if change != ("featurizer.min_word_passages", ABSENT, 1)]

    def evaluations(self) -> dict[str, Json]:
        """The stored evaluations of the model that the run has now, by name. Those of an earlier one are stale."""
        archive, current = self.path / ARCHIVE_NAME, {}
        paths = sorted(self.path.glob(f"{EVALUATIONS}/*.json"))
        model = file_checksum(archive) if paths and archive.exists() else None
        for path in paths:
            result = _object_in(path)
            if "model_sha256" in result:
                is_current = model in (None, result["model_sha256"])
            else:  # The first release did not say which model it had scored.
                is_current = model is None or path.stat().st_mtime >= archive.stat().st_mtime
            if is_current and "data_sha256" in result:
                current[path.stem] = result
        return current

    def check_same_config(self, config: Json) -> None:
        if not (self.path / CONFIG).exists():
            return
        changes = [
            f"\n  {path}: {json.dumps(old)} -> {json.dumps(new)}"
            for path, old, new in self.config_changes(config)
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
        for path in [*filter(_is_scratch, self.path.glob("*")), *(self.own_files() if replace else ())]:
            if path.name != RUN:  # It marks the folder as a run, should the deleting be cut short.
                path.unlink()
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
    write_bytes(path, gzip.compress(json.dumps(spans).encode(), mtime=0))


def _object_in(path: Path) -> Json:
    """Empty for a file that is no JSON object, as a user's notes may be."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def _is_scratch(path: Path) -> bool:
    return WRITTEN_BY_A_RUN.fullmatch(scratch_target(path) or "") is not None


def _is_raised(old: Any, new: Any) -> bool:
    return not (isinstance(old, int) and isinstance(new, int)) or new > old
