"""Finding run folders, and naming them."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from mc_plugins.data.training_files import training_paths
from mc_plugins.errors import ArchiveError
from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.names import RUN
from mc_plugins.sources.locations import without_secrets


def find_runs(paths: Sequence[Path]) -> list[RunFolder]:
    """The runs at or below each path, each once, in the order given."""
    found: dict[Path, RunFolder] = {}
    for path in paths:
        runs = [RunFolder(marker.parent) for marker in sorted(path.rglob(RUN))]
        if not runs:
            raise ArchiveError(f"{path} is not a run folder and holds none")
        for run in runs:
            found.setdefault(run.path.resolve(), run)
    return list(found.values())


def run_name(run: RunFolder, with_seed: bool = True) -> str:
    """A sweep's `NAME/seed_N` is known by NAME."""
    path = run.path.resolve()
    if not re.fullmatch(r"seed_\d+", path.name):
        return path.name
    return f"{path.parent.name}/{path.name}" if with_seed else path.parent.name


def data_label(location: str, is_holdout: bool = False) -> str:
    name = PurePath(without_secrets(location)).name
    return f"the holdout of {name}" if is_holdout else name


def validation_label(run: RunFolder) -> str:
    spec = run.spec()
    if spec["validation_data_path"]:
        return data_label(spec["validation_data_path"])
    if not spec["holdout"]:
        return "no validation data"
    label = data_label(training_paths(spec)[0], is_holdout=True)
    return f"a teacher's answers to {label}" if run.record().validates_on_teacher else label


def run_inputs(paths: Sequence[Path]) -> list[str]:
    """The data that the runs' configs name, which a report reads."""
    specs = [run.spec() for run in find_runs(paths)]
    return [path for spec in specs for path in (*training_paths(spec), spec["validation_data_path"]) if path]


def distinct(names: Sequence[str]) -> list[str]:
    """Numbers the names that repeat."""
    return [
        f"{name} ({names[:index].count(name) + 1})" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]
