"""Writing an index, and bringing it up to date."""

import contextlib
import itertools
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mc_plugins.documents.gathering import Gathering, Problem, Source
from mc_plugins.documents.store import File, Store, is_index, opened, stamp_of
from mc_plugins.errors import DataError, McError
from mc_plugins.sources.files import replacing, scratch_target
from mc_plugins.types import Json

_ONLY_THE_OWNER = 0o600


def update_index(paths: Sequence[str], output: Path, gathering: Gathering) -> Json:
    """Makes the index hold the files under these paths and no others, and counts what that took.

    A copy is changed and then takes the index's place, so a reader, or a run that is killed, sees a whole index.
    """
    if output.exists() and not is_index(output):
        raise McError(f"{output} is there already, and is not an index; choose another name")
    found = dict(_files(paths, output, gathering))
    with _alone(output):
        before = _contents_of(output)
        stale = [file for file in before.files if file not in found]
        unchanged = set(before.files).difference(stale)
        read = ((file, gathering.read(source)) for file, source in found.items() if file not in unchanged)
        fresh = ((file, passages) for file, passages in read if passages)
        first = list(itertools.islice(fresh, 1))
        if not first and not unchanged:  # As when a disk is not mounted.
            raise gathering.nothing_read(paths)
        added = set()
        if first or stale or _problems(before, unchanged, output, gathering) != before.problems:
            with _changing(output) as store:
                for file in stale:
                    store.remove(file)
                for file, passages in itertools.chain(first, fresh):
                    store.add(file, passages)
                    added.add(file.path)
                if stale:
                    store.erase_removed()
                store.set_problems(_problems(before, unchanged, output, gathering))
        after = _contents_of(output)
    gathering.report()
    return {
        "index": str(output),
        "files": len(after.files),
        "passages": after.passages,
        "read": len(added),
        "unchanged": len(unchanged),
        "forgotten": sum(file.path not in added for file in stale),
        "skipped": len(gathering.skipped),
    }


class _Contents(NamedTuple):
    files: list[File]
    problems: list[Problem]
    passages: int


def _contents_of(index: Path) -> _Contents:
    if not index.exists():
        return _Contents([], [], 0)
    with opened(index) as store:
        return _Contents(store.files(), sorted(map(Problem._make, store.problems())), store.count_passages())


def _problems(before: _Contents, unchanged: set[File], index: Path, gathering: Gathering) -> list[Problem]:
    """Those of this run, and those of files that it had no need to read again."""
    folder, kept = index.resolve().parent, {file.path for file in unchanged}
    met = [problem._replace(file=_path_from(folder, Path(problem.file))) for problem in gathering.problems]
    return sorted([*met, *(problem for problem in before.problems if problem.file in kept)])


def _files(paths: Sequence[str], output: Path, gathering: Gathering) -> Iterator[tuple[File, Source]]:
    folder = output.resolve().parent
    for source in gathering.sources(paths, leaving_out=output):
        if source.path is None or is_index(source.path):
            raise DataError(f"{source.label} cannot be indexed; name documents and folders on this machine")
        if not source.path.is_file():
            raise DataError(f"{source.label} cannot be indexed, since it is not a regular file")
        stamp = stamp_of(source.path.stat(), gathering.encoding)
        yield File(_path_from(folder, source.path), source.name, stamp), source


def _path_from(folder: Path, path: Path) -> str:
    """A byte that is not UTF-8 is written as its escape, since SQLite takes only text."""
    whole = path.parent.resolve() / path.name
    relative = Path(os.path.relpath(whole, folder)) if whole.drive == folder.drive else whole
    return os.fsencode(relative.as_posix()).decode("utf-8", "backslashreplace")


@contextlib.contextmanager
def _alone(output: Path) -> Iterator[None]:
    """Keeps a second run out, and removes what a killed one left, since that holds the user's text too."""
    import filelock

    target = output.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(target.with_name(f".{target.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise McError(f"another mcrun index is writing {output}; wait until it ends") from None
    except OSError as error:
        raise McError(f"{output} cannot be written ({error.strerror})") from error
    try:
        for path in target.parent.glob(".*.partial"):
            if scratch_target(path) == target.name:
                path.unlink()
        yield
    finally:
        with contextlib.suppress(OSError):
            os.unlink(lock.lock_file)
        lock.release()


@contextlib.contextmanager
def _changing(output: Path) -> Iterator[Store]:
    with replacing(output) as scratch:
        if output.exists():
            with output.open("rb") as old:
                shutil.copyfileobj(old, scratch)
            scratch.flush()
        else:
            os.chmod(scratch.name, _ONLY_THE_OWNER)
        with contextlib.closing(sqlite3.connect(scratch.name)) as connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")
            store = Store(connection, str(output))
            yield store
            store.commit()
