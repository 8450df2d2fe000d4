"""Taking a folder for a run: who may write it, and the files that mark it as one."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from mc_plugins.archive.format import CONFIG, stamped
from mc_plugins.errors import TrainingError
from mc_plugins.runs.folder import RunFolder, RunRecord
from mc_plugins.runs.names import RUN, TEACHER_ANSWERS, WRITTEN_BY_A_RUN
from mc_plugins.sources.files import scratch_target, write_json
from mc_plugins.sources.locations import local_files
from mc_plugins.types import Json

_LOCK = ".lock"


def refuse_own_files(folder: RunFolder, inputs: Iterable[str]) -> None:
    """A run writes over its own files, so none of them can be what it reads."""
    own = {path.resolve() for path in folder.own_files()}
    for location in inputs:
        if own.intersection(path.resolve() for path in local_files(location)):
            raise TrainingError(f"{location} is an input, and a run in {folder.path} writes it; choose another -s")


@contextlib.contextmanager
def claimed(folder: RunFolder, recover: bool, force: bool) -> Iterator[None]:
    """Holds the folder for one run. Nothing in it is changed until `begin`."""
    path = folder.path
    if recover and force:
        raise TrainingError("--recover resumes a run and --force deletes it; give one of them")
    if path.is_file():
        raise TrainingError(f"{path} is a file; name a folder for the run")
    if (path / RUN).exists():
        folder.read(RUN)
    if not folder.is_run and any(not _may_precede_a_run(entry) for entry in path.glob("*")):
        raise TrainingError(f"{path} is not empty and is not a run, so it is left alone; choose another with -s")
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        # A killed run's processes may take a moment to go.
        lock = FileLock(path / _LOCK).acquire(timeout=3)
    except Timeout as error:
        raise TrainingError(f"another run is writing {path}; stop it, or choose another folder") from error
    try:
        with lock:
            if folder.is_run and not (recover or force):
                raise TrainingError(f"{path} holds a run; pass --recover to resume it, or --force to replace it")
            yield
    finally:
        if is_new and not folder.is_run:
            (path / _LOCK).unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # Someone has put a file in it since.
                path.rmdir()


def begin(folder: RunFolder, spec: Json, record: RunRecord, replace: bool) -> None:
    """Records the run. `replace` first deletes what an earlier run wrote, and no other file."""
    for path in [*filter(_is_scratch, folder.path.glob("*")), *(folder.own_files() if replace else ())]:
        if path.name != RUN:  # It marks the folder as a run, should the deleting be cut short.
            path.unlink()
    files = [(RUN, stamped(dataclasses.asdict(record))), (CONFIG, spec)]
    # A config of an earlier format must not be left under the new version. A new folder needs its mark first.
    for name, content in reversed(files) if folder.has_spec else files:
        write_json(folder.path / name, content)


def _may_precede_a_run(path: Path) -> bool:
    return path.name == _LOCK or TEACHER_ANSWERS in (path.name, scratch_target(path)) or _is_scratch(path)


def _is_scratch(path: Path) -> bool:
    return WRITTEN_BY_A_RUN.fullmatch(scratch_target(path) or "") is not None
