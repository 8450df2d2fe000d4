"""Trains the rows of both papers, the most telling first, and collects each run's evidence after every epoch.

Run again, it goes on where it stopped.
"""

import argparse
import importlib.util
import logging
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.evidence.collect import answer_dev, collect, config_path, has_answered_dev, validates_on_dev
from benchmarks.evidence.stored import RUNS
from mc_plugins.config.jsonnet import Overrides, parse_overrides
from mc_plugins.errors import McError
from mc_plugins.runs.recovery import experiment_key
from mc_plugins.training.processes.sweep import Planned, plan_sweep
from mc_plugins.training.processes.sweep_runner import Outcome, SweepRunner, places_for
from mc_plugins.training.processes.time_slot import TimeSlot

SWEEPS = ("gated_and_baseline", "gated_table3", "gated_table2", "dmn_table2", "dmn_table3", "dmn_three_passes")
_SECONDS_BETWEEN_LOOKS = 2

logger = logging.getLogger("mc_plugins")


def plan(sweeps: Sequence[str], root: Path, overrides: Overrides) -> list[Planned]:
    """A run that two sweeps share is trained once, in the folder of the earlier of `SWEEPS`."""
    distinct: dict[str, Planned] = {}
    wanted = set()
    for name in SWEEPS[: max(map(SWEEPS.index, sweeps)) + 1]:
        for run in plan_sweep(f"sweeps/{name}", root / name, overrides):
            key = experiment_key(run.spec)
            distinct.setdefault(key, run)
            if name in sweeps:
                wanted.add(key)
    return [run for key, run in distinct.items() if key in wanted]


class Collector:
    """Keeps a copy of each run, without its weights, under its config's path in `evidence`."""

    def __init__(self, planned: Sequence[Planned], evidence: Path, commit: str) -> None:
        self._targets = [(run, evidence / config_path(run.source) / run.folder.path.name) for run in planned]
        self._commit = commit
        self._seen: dict[Path, list[int]] = {}

    def look(self) -> None:
        for run, target in self._targets:
            folder = run.folder
            if not folder.epochs():
                continue
            times = [path.stat().st_mtime_ns for path in sorted(folder.path.rglob("*.json"))]
            if self._seen.get(target) != times:
                collect(folder, target, self._commit)
                self._seen[target] = times

    def answer_dev(self, device: str, slot: TimeSlot) -> int:
        """Asks dev of the finished models that validated on a part of train, and returns how many are left."""
        left = 0
        for run, target in self._targets:
            if run.is_trained and not validates_on_dev(run.folder) and not has_answered_dev(run.folder, target):
                if slot.has_room():
                    logger.info("%s: answering dev for its spans", run.folder.path)
                    answer_dev(run.folder, target, device)
                else:
                    left += 1
        return left

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(_SECONDS_BETWEEN_LOOKS):
                self.look()

        thread = threading.Thread(target=watch)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            self.look()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commit", required=True, help="the commit that is being run, for the record")
    parser.add_argument("--sweep", action="append", choices=SWEEPS, help="only this sweep; may be repeated")
    parser.add_argument("--runs", type=Path, default=Path("runs", "papers"), help="where the run folders go")
    parser.add_argument("--evidence", type=Path, default=RUNS, help="where their evidence goes")
    parser.add_argument("--max-minutes", type=float, help="stop at checkpoints after this long")
    parser.add_argument("--workers", type=int, help="runs at a time")
    parser.add_argument("--device", help="as for mcrun sweep")
    parser.add_argument("-o", "--overrides", action="append", help="a Jsonnet object merged into every config")
    arguments = parser.parse_args()
    if not arguments.commit:
        parser.error("the commit is not known; outside a git checkout, give make COMMIT=SHA")
    if not (arguments.max_minutes or 0) >= 0:
        parser.error("--max-minutes must be 0 or more")
    slot = TimeSlot(arguments.max_minutes)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # As an exception, it lets the runs save.
    logging.basicConfig(format="%(message)s")
    logger.setLevel(logging.INFO)

    overrides = parse_overrides(arguments.overrides)
    if importlib.util.find_spec("spacy") is None:
        logger.warning("spaCy is not installed, so the regex tokenizer runs; each run's config.json records that")
        overrides.insert(0, {"featurizer.tokenizer": "regex"})
    planned = plan(arguments.sweep or SWEEPS, arguments.runs, overrides)
    places = places_for(planned, arguments.workers, arguments.device)
    collector = Collector(planned, arguments.evidence, arguments.commit)
    collector.answer_dev(places[0], slot)
    with collector.watching():
        outcomes = SweepRunner(places, [], slot).run(planned)
    finished = outcomes.count(Outcome.FINISHED) - collector.answer_dev(places[0], slot)
    logger.info(
        "%d of %d runs are finished%s", finished, len(planned), "; run it again" if finished < len(planned) else ""
    )
    raise SystemExit(int(Outcome.FAILED in outcomes))


if __name__ == "__main__":
    try:
        main()
    except McError as error:
        raise SystemExit(f"error: {error}") from error
