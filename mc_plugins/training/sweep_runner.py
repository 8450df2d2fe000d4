"""Carrying out a sweep's runs side by side, each command in a process of its own."""

import enum
import itertools
import logging
import queue
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from mc_plugins.files import write_json
from mc_plugins.inference.hardware import named_devices
from mc_plugins.training.launcher import child_environment, mcrun_command, reads_words, usable_cores
from mc_plugins.training.sweep import Planned
from mc_plugins.training.time_slot import TimeSlot

logger = logging.getLogger(__name__)

# What a run of a recurrent model is given when runs share a card.
_CARD_BYTES_A_RUN = 8 * 10**9
_CORES_A_RUN = 2


class Outcome(enum.Enum):
    FINISHED = enum.auto()
    OUT_OF_TIME = enum.auto()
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
    if devices[0].type != "cuda" or not all(reads_words(run.config) for run in planned):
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
        self._processes: list[subprocess.Popen[bytes]] = []

    def run(self, planned: Sequence[Planned]) -> list[Outcome]:
        """Does what is left of each run, in order."""
        pool = ThreadPoolExecutor(self._count)
        try:
            return list(pool.map(self._carry_out, planned))
        finally:  # When the sweep is interrupted, its runs get the chance to save.
            pool.shutdown(wait=False, cancel_futures=True)
            for process in self._processes:
                process.terminate()
            pool.shutdown()

    def _carry_out(self, run: Planned) -> Outcome:
        path, place = run.folder.path, self._free.get()
        config_path = path.with_suffix(".json")
        try:
            commands = run.commands(config_path)
            if not commands:
                logger.info("%s: finished already", path)
            for command in commands:
                # The first command starts however late it is, so that a sweep in short slots gets to its end.
                if self._processes and not self._slot.has_room():
                    return Outcome.OUT_OF_TIME
                if command is commands[0]:
                    logger.info("%s: started on %s", path, place)
                    write_json(config_path, run.config)
                limit = self._slot.as_option() if command[0] == "train" else []
                if not self._succeeds(run, [*command, *limit, "--device", place, *self._options]):
                    return Outcome.FAILED
                if not run.is_trained:
                    return Outcome.OUT_OF_TIME
            return Outcome.FINISHED
        finally:
            self._free.put(place)

    def _succeeds(self, run: Planned, arguments: Sequence[str]) -> bool:
        path = run.folder.path
        log_path = path.with_suffix(".log")
        with log_path.open("ab") as log:
            environment = child_environment(self._count)
            process = subprocess.Popen(mcrun_command(arguments), stdout=log, stderr=log, env=environment)
        self._processes.append(process)
        if process.wait():
            last_line = log_path.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
            cause = last_line.removeprefix("error: ")
            logger.warning("%s failed (status %d; see %s): %s", path, process.returncode, log_path, cause)
        return process.returncode == 0
