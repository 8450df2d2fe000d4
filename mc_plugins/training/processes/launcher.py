"""Starting worker processes on this machine."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from mc_plugins.backends.cores import usable_cores
from mc_plugins.config.builder import class_of
from mc_plugins.data import Featurizer
from mc_plugins.data.training_files import training_paths
from mc_plugins.errors import WorkerLostError
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.text_files import is_file
from mc_plugins.training.processes.children import release, send_signal, start_child
from mc_plugins.types import Json

RENDEZVOUS_VARIABLE = "MCRUN_RENDEZVOUS"
WORKER_LOST_STATUS = 3
_GRACE_SECONDS = 10
_SECONDS_TO_SAVE = 120
_LARGE_DATA_BYTES = 4_000_000


def default_workers(config: Json, device: str | None) -> int:
    """Two processes train a small model faster than one with all the threads, once the data repays their start.

    A user who has set the number of threads has chosen already, and so has one who lists cards.
    """
    if device and "," in device:
        return len(device.split(","))
    paths = training_paths(config)
    if sys.platform != "linux" or usable_cores() < 2 or "OMP_NUM_THREADS" in os.environ:
        return 1
    if not is_small_model(config) or not all(map(is_file, paths)):
        return 1
    from mc_plugins.backends.hardware import choose_device

    size = sum(locate(path).path.stat().st_size for path in paths)
    return 2 if size >= _LARGE_DATA_BYTES and choose_device(device).type == "cpu" else 1


def is_small_model(config: Json) -> bool:
    featurizer = class_of(Featurizer, config.get("featurizer") or {}, "featurizer")  # type: ignore[type-abstract]
    return featurizer.feeds_small_models


def launch_workers(arguments: Sequence[str], count: int) -> int:
    """Runs `mcrun` with these arguments in `count` processes that train together, and returns their status."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as from_the_others:
        # A file to meet at and the loopback interface keep the workers off the network.
        loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
        shared = {name: os.environ.get(name, value) for name, value in loopback.items()}
        shared |= {RENDEZVOUS_VARIABLE: str(Path(folder, "meeting"))}
        shared |= {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
        workers = []
        for rank in range(count):
            environment = shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)}
            workers.append(start_child(arguments, count, environment, stderr=from_the_others if rank else None))
        status = _wait(workers)
        if status is not None and status >= 0 and status != WORKER_LOST_STATUS:
            return status  # The first worker has said all that there is to say.
        from_the_others.seek(0)
        said = from_the_others.read().decode(errors="replace")
        if "error: " in said or "Traceback" in said:  # A library's warning does not say why a worker has gone.
            print(said, end="", file=sys.stderr)
            return 1
    raise WorkerLostError


def _wait(workers: Sequence[subprocess.Popen[bytes]]) -> int | None:
    """Passes signals on until the first worker ends, or is stuck without another, and returns its status."""

    deadline = math.inf

    def forward(number: int, _: object) -> None:
        nonlocal deadline
        deadline = min(deadline, time.monotonic() + _SECONDS_TO_SAVE)  # One that is stuck in torch cannot react.
        for worker in workers:
            send_signal(worker, number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    while (statuses := [worker.poll() for worker in workers])[0] is None and time.monotonic() < deadline:
        if any(statuses):
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        time.sleep(0.05)
    for worker in workers:
        if statuses[0] == WORKER_LOST_STATUS:  # The one that failed may still be writing why.
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(_GRACE_SECONDS)
        release(worker)
    return statuses[0]
