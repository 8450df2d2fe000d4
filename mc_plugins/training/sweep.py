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
from mc_plugins.config.jsonnet import find_config, load_config
from mc_plugins.config.overrides import apply_overrides
from mc_plugins.errors import ConfigError, McError
from mc_plugins.inference.archive import ARCHIVE_NAME, CONFIG
from mc_plugins.inference.settings import Decoding, Scoring
from mc_plugins.training.preparation import check_experiment
from mc_plugins.training.run_folder import EVALUATIONS, METRICS, RunFolder, essential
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
    folder: RunFolder
    config: Json
    evaluations: dict[str, Rescoring]

    @property
    def is_trained(self) -> bool:
        folder = self.folder
        is_finished = (folder.path / METRICS).exists() and folder.read(METRICS)["finished"]
        return is_finished and essential(folder.read(CONFIG)) == essential(self.config)

    def commands(self, config_path: Path) -> list[list[str]]:
        """What is left to do: a finished run with current evaluations needs nothing."""
        path, is_trained = self.folder.path, self.is_trained
        commands = [] if is_trained else [["train", str(config_path), "-s", str(path), "--recover"]]
        for name, rescoring in self.evaluations.items():
            result = path / EVALUATIONS / f"{name}.json"
            if not (is_trained and result.exists() and result.stat().st_mtime >= (path / ARCHIVE_NAME).stat().st_mtime):
                data = rescoring.data or self.config.get("validation_data_path")
                scored = [data] if data else [self.config["train_data_path"], "--holdout"]
                commands.append(
                    [
                        "evaluate",
                        str(path),
                        *scored,
                        "-o",
                        json.dumps(rescoring.overrides),
                        "--output-file",
                        str(result),
                    ]
                )
        return commands


def plan_sweep(file: str, root: Path, overrides: Json, seeds: Sequence[int] = ()) -> list[Planned]:
    """Every run of a sweep, each checked. Seeds vary slowest, so that a sweep cut short has whole tables."""
    path = find_config(file)
    sweep = build(Sweep, load_config(path))
    sources = [find_config(path.parent / name if (path.parent / name).is_file() else name) for name in sweep.configs]
    for name, rescoring in sweep.evaluations.items():
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ConfigError(f"evaluations.{name}: use letters, digits, '_' and '-' in the name")
        for key, kind in (("decoding", Decoding), ("scoring", Scoring)):
            build(kind, apply_overrides({}, rescoring.overrides).get(key, {}), f"evaluations.{name}.overrides.{key}")
    planned = []
    for seed, source, values in itertools.product(
        seeds or sweep.seeds, sources, itertools.product(*sweep.grid.values())
    ):
        point = dict(zip(sweep.grid, values, strict=True))
        name = ",".join([source.stem, *(f"{key}={_label(value, sweep.grid[key])}" for key, value in point.items())])
        folder = RunFolder(root / name / f"seed_{seed}")
        try:
            config = load_config(source, sweep.overrides)
            for changes in (overrides, point, {"random_seed": seed}):
                config = apply_overrides(config, changes)
            check_experiment(config)
            folder.check_same_config(config)
        except McError as error:
            raise ConfigError(f"{name}: {error}") from error
        planned.append(Planned(folder, config, sweep.evaluations))
    if repeated := [path for path, count in Counter(run.folder.path for run in planned).items() if count > 1]:
        raise ConfigError(f"two runs would share {repeated[0]}; config names, seeds and grid values must differ")
    return planned


def _label(value: Any, values: list[Any]) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text if re.fullmatch(r"[\w.+-]{1,40}", text) else f"option{values.index(value)}"
