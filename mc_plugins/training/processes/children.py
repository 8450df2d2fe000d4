"""Child `mcrun` processes, each tied to its parent by a pipe on its standard input.

A byte on the pipe is a signal, and its end is the parent's death. Unlike process ids and real signals, that works on
Windows too, where an environment's `python.exe` only starts the real interpreter.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import IO

from mc_plugins.backends.cores import usable_cores

_TIED_VARIABLE = "MCRUN_HAS_PARENT"


def start_child(
    arguments: Sequence[str],
    siblings: int,
    environment: Mapping[str, str] | None = None,
    stdout: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
) -> subprocess.Popen[bytes]:
    """`siblings` share the cores out: processes that each use all of them slow one another many times over."""
    threads = {"OMP_NUM_THREADS": str(max(1, usable_cores() // siblings))}
    return subprocess.Popen(
        # -P keeps the working directory off the import path, as it is for the `mcrun` script.
        [sys.executable, "-P", "-m", "mc_plugins", *arguments],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=stderr,
        env={**threads, **os.environ, **(environment or {}), _TIED_VARIABLE: "1"},
        start_new_session=True,  # A terminal's Ctrl-C then reaches it once, through us.
    )


def send_signal(child: subprocess.Popen[bytes], number: int) -> None:
    if child.stdin:
        with contextlib.suppress(OSError, ValueError):  # It has ended already.
            child.stdin.write(bytes([number]))


def release(child: subprocess.Popen[bytes]) -> None:
    """Ends a child if it still runs, and waits for it."""
    if child.stdin:
        child.stdin.close()
    child.kill()
    child.wait()


def follow_parent() -> None:
    """In a child, takes the parent's signals and ends with it: an orphan would keep its run locked."""
    if os.environ.pop(_TIED_VARIABLE, None):
        pipe = os.dup(0)
        # On Windows, loading a library can hang while a thread is reading standard input.
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=_obey, args=[pipe], daemon=True).start()
    elif "TORCHELASTIC_RUN_ID" in os.environ:
        exit_with_parent(os.getppid())


def _obey(pipe: int) -> None:
    while message := os.read(pipe, 1):
        signal.raise_signal(message[0])
    os._exit(1)


def exit_with_parent(parent: int) -> None:
    """For a process that another program started, or that was forked."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
