"""Ctrl-C and SIGTERM during a run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from mc_plugins.errors import TrainingInterruptedError


class Interrupts:
    """A signal stops the run at once, except while there is unsaved work: then it waits in `pending`."""

    def __init__(self) -> None:
        self.pending = 0
        self._deferring = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False
        if self.pending:
            self.stop(self.pending)

    def stop(self, number: int) -> None:
        name = signal.Signals(number).name
        raise TrainingInterruptedError(f"stopped by {name}; the run is saved, and --recover resumes it", number)

    def _receive(self, number: int, _: object) -> None:
        self.pending = number
        if not self._deferring:
            self.stop(number)
