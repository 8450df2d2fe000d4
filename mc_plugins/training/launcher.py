"""Starting worker processes on this machine."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from mc_plugins.errors import TrainingError

RENDEZVOUS_VARIABLE = "MCRUN_RENDEZVOUS"
LAUNCHER_VARIABLE = "MCRUN_LAUNCHER_PID"
_GRACE_SECONDS = 10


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
    launcher = int(os.environ.get(LAUNCHER_VARIABLE, os.getppid()))

    def watch() -> None:
        while os.getppid() == launcher:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def launch_workers(arguments: Sequence[str], count: int) -> int:
    """Runs `mcrun` with these arguments in `count` processes that train together, and returns their status."""
    with tempfile.TemporaryDirectory() as folder:
        # A file to meet at and the loopback interface keep the workers off the network.
        loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
        shared = loopback | child_environment(count) | {RENDEZVOUS_VARIABLE: Path(folder, "meeting").as_uri()}
        workers = [
            subprocess.Popen(
                mcrun_command(arguments),
                env=shared | {"WORLD_SIZE": str(count), "RANK": str(rank), "LOCAL_RANK": str(rank)},
                start_new_session=True,  # A terminal's Ctrl-C then reaches each of them once, through us.
            )
            for rank in range(count)
        ]

        def forward(number: int, _: object) -> None:
            for worker in workers:
                worker.send_signal(number)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, forward)
        deadline = float("inf")
        while None in (statuses := [worker.poll() for worker in workers]) and time.monotonic() < deadline:
            if any(statuses):
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            time.sleep(0.05)
        for worker in workers:
            worker.kill()
            worker.wait()
    if killed := [rank for rank, status in enumerate(statuses) if status and status < 0]:
        raise TrainingError(f"worker {killed[0]} was killed; go on from the last checkpoint with --recover")
    return max(status or 0 for status in statuses)
