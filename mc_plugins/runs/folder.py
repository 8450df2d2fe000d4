"""Reading a run's folder, of this format or an earlier one."""

import contextlib
import dataclasses
import json
from collections.abc import Callable
from pathlib import Path

from mc_plugins.archive import migrations
from mc_plugins.archive.format import ARCHIVE_NAME, CONFIG, version_of
from mc_plugins.archive.migrations.format_1 import scored_the_archive
from mc_plugins.errors import ArchiveError
from mc_plugins.runs.metrics import EpochMetrics, RunMetrics
from mc_plugins.runs.names import EPOCH_METRICS, EVALUATIONS, EVENTS, METRICS, RUN, WRITTEN_BY_A_RUN
from mc_plugins.sources.files import file_checksum
from mc_plugins.types import Json

RESCORING = "rescoring"
"""The key under which a sweep notes what one of its evaluations was made from."""


@dataclasses.dataclass(frozen=True)
class RunRecord:
    """The content of `run.json`.

    `data` has the size and checksum of each split, `inputs` the checksums of other files that the run read, `setup`
    what its rounding depends on, and `defaulted` the paths of the keys that its config left to their defaults.
    """

    data: Json
    inputs: dict[str, str]
    setup: Json
    defaulted: list[str]

    @property
    def validates_on_teacher(self) -> bool:
        return "labelled_by_teacher" in self.data.get("validation", {})

    def data_checksum(self, split: str) -> str | None:
        return self.data[split]["sha256"] if split in self.data else None


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @property
    def is_run(self) -> bool:
        with contextlib.suppress(ArchiveError):
            return "package_version" in self.read(RUN)
        return False

    @property
    def has_spec(self) -> bool:
        """False for a run that was killed as it began."""
        return (self.path / CONFIG).exists()

    def read(self, name: str) -> Json:
        """A JSON file as it is stored."""
        try:
            value = json.loads((self.path / name).read_bytes())
        except (OSError, ValueError) as error:
            raise ArchiveError(f"{self.path} is not a whole run folder: cannot read its {name}") from error
        if not isinstance(value, dict):
            raise ArchiveError(f"{self.path / name} is not a JSON object")
        if name == RUN and "package_version" in value:
            version_of(value, self.path)
        return value

    def record(self) -> RunRecord:
        def parse(stored: Json) -> RunRecord:
            record = self._migrated(stored, self.read(CONFIG) if self.has_spec else {})[0]
            return RunRecord(*(record[field.name] for field in dataclasses.fields(RunRecord)))

        return self._parsed(RUN, parse)

    def spec(self) -> Json:
        return self._parsed(CONFIG, lambda config: self._migrated(self.read(RUN), config)[1])

    def metrics(self) -> RunMetrics | None:
        return self._parsed(METRICS, RunMetrics.from_json) if (self.path / METRICS).exists() else None

    def epochs(self) -> list[EpochMetrics]:
        names = [path.name for path in self.path.glob("*") if EPOCH_METRICS.fullmatch(path.name)]
        return sorted((self._parsed(name, EpochMetrics.from_json) for name in names), key=lambda each: each.epoch)

    def evaluations(self) -> dict[str, Json]:
        """The stored evaluations of the model that the run has now, by name. Those of an earlier one are stale."""
        archive, current = self.path / ARCHIVE_NAME, {}
        paths = sorted(self.path.glob(f"{EVALUATIONS}/*.json"))
        model = file_checksum(archive) if paths and archive.exists() else None
        for path in paths:
            result = _object_in(path)
            if "model_sha256" in result:
                is_current = model in (None, result["model_sha256"])
            else:
                is_current = model is None or scored_the_archive(path, archive)
            if is_current and "data_sha256" in result:
                current[path.stem] = result
        return current

    def own_files(self) -> list[Path]:
        """What the run wrote, as opposed to what a user has put beside it."""
        paths = sorted([*self.path.glob("*"), *self.path.glob(f"{EVENTS}/*")])
        named = {path.relative_to(self.path).as_posix(): path for path in paths if path.is_file()}
        of_a_sweep = [path for path in self.path.glob(f"{EVALUATIONS}/*.json") if RESCORING in _object_in(path)]
        return [path for name, path in named.items() if WRITTEN_BY_A_RUN.fullmatch(name)] + of_a_sweep

    def _migrated(self, record: Json, config: Json) -> tuple[Json, Json]:
        for migration in migrations.since(version_of(record, self.path)):
            record, config = migration.run(record, config)
        return record, config

    def _parsed[T](self, name: str, parse: Callable[[Json], T]) -> T:
        try:
            return parse(self.read(name))
        except (KeyError, TypeError, AttributeError) as error:
            raise ArchiveError(f"{self.path} is not a whole run folder: its {name} is damaged ({error!r})") from error


def _object_in(path: Path) -> Json:
    """Empty for a file that is no JSON object, as a user's notes may be."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
