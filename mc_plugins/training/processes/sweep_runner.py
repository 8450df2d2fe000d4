"""Carrying out a sweep's runs side by side, each command in a process of its own."""

import enum
import itertools
import logging
import queue
import signal
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from mc_plugins.backends.cores import usable_cores
from mc_plugins.backends.hardware import named_devices
from mc_plugins.sources.files import write_json
from mc_plugins.training.processes.children import release, send_signal, start_child
from mc_plugins.training.processes.launcher import is_small_model
from mc_plugins.training.processes.sweep import Planned
from mc_plugins.training.processes.time_slot import TimeSlot

logger = logging.getLogger(__name__)

# What a run of a recurrent model is given when runs share a card.
_CARD_BYTES_A_RUN = 8 * 10**9
_CORES_A_RUN = 2


class Outcome(enum.Enum):
    FINISHED = enum.auto()
    STOPPED = enum.auto()
    FAILED = enum.auto()


def places_for(planned: Sequence[Planned], workers: int | None, device: str | None) -> list[str]:
    """A device for each run that goes on at one time, spread evenly over the cards."""
    devices = named_devices(device)
    if devices == [torch.device("cuda")]:
        devices = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    count = min(workers or _runs_at_a_time(planned, devices), len(planned))
    return [str(each) for each in itertools.islice(itertools.cycle(devices), count)]


def _runs_at_a_time(planned: Sequence[Planned], devices: Sequence[torch.device]) -> int:
    if devices[0].type == "cpu":
        return usable_cores()
    if devices[0].type != "cuda" or not all(is_small_model(run.spec) for run in planned):
        return len(devices)
    memory = min(torch.cuda.get_device_properties(device).total_memory for device in devices)
    on_each_card = min(memory // _CARD_BYTES_A_RUN, usable_cores() // (_CORES_A_RUN * len(devices)))
    return len(devices) * max(1, on_each_card)


class SweepRunner:
    """`options` go to every command."""

    def __init__(self, places: Sequence[str], options: Sequence[str], slot: TimeSlot) -> None:
        self._count = len(places)
        self._options = options
        self._slot = slot
        self._free: queue.SimpleQueue[str] = queue.SimpleQueue()
        for place in places:
            self._free.put(place)
        self._is_interrupted = False
        self._processes: list[subprocess.Popen[bytes]] = []

    def run(self, planned: Sequence[Planned]) -> list[Outcome]:
        """Does what is left of each run, in order."""
        pool = ThreadPoolExecutor(self._count)
        try:
            return list(pool.map(self._carry_out, planned))
        finally:  # When the sweep is interrupted, its runs get the chance to save.
            self._is_interrupted = True
            pool.shutdown(wait=False, cancel_futures=True)
            for process in self._processes:
                send_signal(process, signal.SIGTERM)
            pool.shutdown()

    def _carry_out(self, run: Planned) -> Outcome:
        if run.is_trained and not run.unscored():
            logger.info("%s: finished already", run.folder.path)
            return Outcome.FINISHED
        place = self._free.get()
        try:
            return self._train_and_score(run, ["--device", place, *self._options])
        finally:
            self._free.put(place)

    def _train_and_score(self, run: Planned, options: Sequence[str]) -> Outcome:
        path = run.folder.path
        if not self._may_start():
            return Outcome.STOPPED
        logger.info("%s: %s", path, "trained already; scoring it" if run.is_trained else "started")
        if not run.is_trained:
            write_json(path.with_suffix(".json"), run.config)
            command = ["train", str(path.with_suffix(".json")), "-s", str(path), "--recover", *self._slot.as_option()]
            if not self._succeeds(run, [*command, *options]):
                return Outcome.FAILED
            if not run.is_trained:
                return Outcome.STOPPED
        for name in run.unscored():
            if not self._may_start():
                return Outcome.STOPPED
            if not self._succeeds(run, [*run.scoring_command(name), *options]):
                return Outcome.FAILED
            run.mark_scored(name)
        return Outcome.FINISHED

    def _may_start(self) -> bool:
        """The first command starts however late it is, so that a sweep in short slots gets to its end."""
        return not self._is_interrupted and (not self._processes or self._slot.has_room())

    def _succeeds(self, run: Planned, arguments: Sequence[str]) -> bool:
        path = run.folder.path
        log_path = path.with_suffix(".log")
        with log_path.open("ab") as log:
            process = start_child(arguments, self._count, stdout=log, stderr=log)
        self._processes.append(process)
        process.wait()
        release(process)
        if process.returncode and self._is_interrupted:
            logger.info("%s: stopped; run the sweep again to go on", path)
        elif process.returncode:
            last_line = log_path.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            cause = last_line.removeprefix("error: ")
            logger.warning("%s failed (status %d; see %s): %s", path, process.returncode, log_path, cause)
        return process.returncode == 0
