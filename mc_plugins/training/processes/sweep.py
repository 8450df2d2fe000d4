"""Many runs from one file: configs by seeds by a grid of overrides."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from mc_plugins.config import build
from mc_plugins.config.jsonnet import Overrides, find_config, load_config, parse_overrides
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.data.training_files import training_paths
from mc_plugins.errors import ConfigError, McError, TrainingError
from mc_plugins.runs.folder import RESCORING, RunFolder
from mc_plugins.runs.names import EVALUATIONS
from mc_plugins.runs.recovery import check_same_data, resumed_spec
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.sources.files import file_checksum, write_json
from mc_plugins.sources.locations import local_files
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.preparation import input_checksums, other_inputs
from mc_plugins.training.splits import read_splits
from mc_plugins.types import Json


@dataclass(frozen=True)
class Rescoring:
    """An evaluation of each finished model, on `data` or else on what its run validated on."""

    data: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    """A sweep file. `grid` maps dotted keys to the values to try; `overrides` apply to every run."""

    configs: Annotated[list[str], Field(min_length=1)]
    seeds: Annotated[list[int], Field(min_length=1)] = field(default_factory=lambda: [13])
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = field(default_factory=dict)
    overrides: dict[str, Any] = field(default_factory=dict)
    evaluations: dict[str, Rescoring] = field(default_factory=dict)


class Planned(NamedTuple):
    """`config` is what the run's process is given, from the file `source`. `spec` is what that comes to."""

    folder: RunFolder
    source: Path
    config: Json
    spec: Json
    evaluations: dict[str, Rescoring]

    @property
    def is_trained(self) -> bool:
        metrics = self.folder.metrics()
        if metrics is None or not metrics.finished:
            return False
        return bool(self.folder.spec()["trainer"]["num_epochs"] == self.spec["trainer"]["num_epochs"])

    def unscored(self) -> list[str]:
        """The evaluations that are missing, or were made from another model, other data or other overrides."""
        stored = self.folder.evaluations()
        return [name for name in self.evaluations if stored.get(name, {}).get(RESCORING) != self._origin(name)]

    def scoring_command(self, name: str) -> list[str]:
        data, is_holdout = self._data(name)
        options = ["-o", json.dumps(self.evaluations[name].overrides), "--output-file", str(self._result(name))]
        options += ["--backend", "torch"]  # As its validation ran.
        return ["evaluate", str(self.folder.path), data, *(["--holdout"] if is_holdout else []), *options]

    def mark_scored(self, name: str) -> None:
        write_json(self._result(name), self.folder.evaluations()[name] | {RESCORING: self._origin(name)})

    def _result(self, name: str) -> Path:
        return self.folder.path / EVALUATIONS / f"{name}.json"

    def _data(self, name: str) -> tuple[str, bool]:
        data = self.evaluations[name].data or self.spec["validation_data_path"]
        return (data, False) if data else (training_paths(self.spec)[0], True)

    def _origin(self, name: str) -> Json:
        data, is_holdout = self._data(name)
        files = [file_checksum(path) for path in local_files(data)[:1]]
        return {"files": files, "holdout": is_holdout, "overrides": self.evaluations[name].overrides}


class _InputCheck:
    """Refuses a run whose inputs have changed since it began. Data that runs share is read once."""

    _DATA_KEYS = (
        "train_data_path",
        "validation_data_path",
        "test_data_path",
        "dataset_reader",
        "holdout",
        "test_holdout",
        "training_filter",
    )

    def __init__(self) -> None:
        self._data: dict[str, Json] = {}
        self._inputs: dict[str, Json] = {}

    def __call__(self, folder: RunFolder, experiment: Experiment) -> None:
        data_key = json.dumps([experiment.spec[key] for key in self._DATA_KEYS], sort_keys=True)
        if data_key not in self._data:
            self._data[data_key] = read_splits(experiment).record()
        check_same_data(folder, self._data[data_key])
        inputs_key = json.dumps(other_inputs(experiment))
        if inputs_key not in self._inputs:
            self._inputs[inputs_key] = input_checksums(experiment)
        for name, checksum in folder.record().inputs.items():
            if self._inputs[inputs_key].get(name, checksum) != checksum:
                raise TrainingError(f"cannot go on with {folder.path}, because its {name} file has changed")


def plan_sweep(file: str, root: Path, overrides: Overrides, seeds: Sequence[int] = ()) -> list[Planned]:
    """Every run of a sweep, each checked. Seeds vary slowest, so that a sweep cut short has whole tables."""
    path = find_config(file)
    sweep = build(Sweep, load_config(path))
    sources = [find_config(path.parent / name if (path.parent / name).is_file() else name) for name in sweep.configs]
    for name, rescoring in sweep.evaluations.items():
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ConfigError(f"evaluations.{name}: use letters, digits, '_' and '-' in the name")
        for key, kind in (("decoding", Decoding), ("scoring", Scoring)):
            build(kind, apply_overrides({}, rescoring.overrides).get(key, {}), f"evaluations.{name}.overrides.{key}")
    planned, layers, check_inputs = [], parse_overrides(overrides), _InputCheck()
    for seed, source, values in itertools.product(
        seeds or sweep.seeds, sources, itertools.product(*sweep.grid.values())
    ):
        point = dict(zip(sweep.grid, values, strict=True))
        name = ",".join([source.stem, *(f"{key}={_label(value, sweep.grid[key])}" for key, value in point.items())])
        folder = RunFolder(root / name / f"seed_{seed}")
        try:
            config = load_config(source, [sweep.overrides, *layers, point, {"random_seed": seed}])
            experiment = Experiment.from_config(config)
            if folder.is_run:
                check_inputs(folder, experiment.with_spec(resumed_spec(folder, experiment.spec, experiment.defaulted)))
        except McError as error:
            raise ConfigError(f"{name}: {error}") from error
        planned.append(Planned(folder, source, config, experiment.spec, sweep.evaluations))
    if repeated := [path for path, count in Counter(run.folder.path for run in planned).items() if count > 1]:
        raise ConfigError(f"two runs would share {repeated[0]}; config names, seeds and grid values must differ")
    return planned


def _label(value: Any, values: list[Any]) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if re.fullmatch(r"[\w.+-]{1,40}", text) else f"option{values.index(value)}"
