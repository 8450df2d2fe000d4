"""Starting worker processes on this machine."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from mc_plugins.data.downloads import locate
from mc_plugins.data.text_files import is_file
from mc_plugins.errors import WorkerLostError
from mc_plugins.types import Json

RENDEZVOUS_VARIABLE = "MCRUN_RENDEZVOUS"
LAUNCHER_VARIABLE = "MCRUN_LAUNCHER_PID"
WORKER_LOST_STATUS = 3
_GRACE_SECONDS = 10
_LARGE_DATA_BYTES = 4_000_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def mcrun_command(arguments: Sequence[str]) -> list[str]:
    # -P keeps the working directory off the import path, as it is for the `mcrun` script.
    return [sys.executable, "-P", "-m", "mc_plugins", *arguments]


def child_environment(processes: int) -> dict[str, str]:
    """Shares the cores out: processes that each use all of them slow one another many times over."""
    threads = str(max(1, usable_cores() // processes))
    return {"OMP_NUM_THREADS": threads, **os.environ, LAUNCHER_VARIABLE: str(os.getpid())}


def follow_launcher() -> None:
    """Ends this process when its launcher dies, which sends no signal: an orphan would keep the run locked."""
    if LAUNCHER_VARIABLE not in os.environ and "TORCHELASTIC_RUN_ID" not in os.environ:
        return
    exit_with_parent(int(os.environ.get(LAUNCHER_VARIABLE, os.getppid())))


def exit_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def default_workers(config: Json, device: str | None) -> int:
    """Two processes train a recurrent model faster than one with all the threads, once the data repays their start.

    A user who has set the number of threads has chosen already, and so has one who lists cards.
    """
    if device and "," in device:
        return len(device.split(","))
    data = config.get("train_data_path")
    if sys.platform != "linux" or usable_cores() < 2 or "OMP_NUM_THREADS" in os.environ:
        return 1
    if not reads_words(config) or not isinstance(data, str) or not is_file(data):
        return 1
    from mc_plugins.inference.hardware import choose_device

    return 2 if locate(data).path.stat().st_size >= _LARGE_DATA_BYTES and choose_device(device).type == "cpu" else 1


def reads_words(config: Json) -> bool:
    """Whether a config has the featurizer of the recurrent models, which are small."""
    featurizer = config.get("featurizer", {})
    return (featurizer.get("type", "words") if isinstance(featurizer, dict) else featurizer) == "words"


def launch_workers(arguments: Sequence[str], count: int) -> int:
    """Runs `mcrun` with these arguments in `count` processes that train together, and returns their status."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as from_the_others:
        # A file to meet at and the loopback interface keep the workers off the network.
        loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
        shared = loopback | child_environment(count) | {RENDEZVOUS_VARIABLE: Path(folder, "meeting").as_uri()}
        shared |= {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count)}
        workers = [
            subprocess.Popen(
                mcrun_command(arguments),
                env=shared | {"RANK": str(rank), "LOCAL_RANK": str(rank)},
                stderr=from_the_others if rank else None,
                start_new_session=True,  # A terminal's Ctrl-C then reaches each of them once, through us.
            )
            for rank in range(count)
        ]
        status = _wait(workers)
        if status is not None and status >= 0 and status != WORKER_LOST_STATUS:
            return status  # The first worker has said all that there is to say.
        from_the_others.seek(0)
        if said := from_the_others.read().decode(errors="replace"):
            print(said, end="", file=sys.stderr)
            return 1
    raise WorkerLostError


def _wait(workers: Sequence[subprocess.Popen[bytes]]) -> int | None:
    """Passes signals on until the first worker ends, or is stuck without another, and returns its status."""

    def forward(number: int, _: object) -> None:
        for worker in workers:
            worker.send_signal(number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    deadline = float("inf")
    while (statuses := [worker.poll() for worker in workers])[0] is None and time.monotonic() < deadline:
        if any(statuses):
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
        time.sleep(0.05)
    for worker in workers:
        if statuses[0] == WORKER_LOST_STATUS:  # The one that failed may still be writing why.
            with contextlib.suppress(subprocess.TimeoutExpired):
                worker.wait(_GRACE_SECONDS)
        worker.kill()
        worker.wait()
    return statuses[0]
