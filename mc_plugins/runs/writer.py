"""Writing a run's files in order, behind the training if a card would otherwise wait for the disk."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class Writer:
    """After a write fails, none that follows it is made, so the folder is one that a kill could have left."""

    def __init__(self, in_background: bool) -> None:
        self._thread = ThreadPoolExecutor(1) if in_background else None
        self._last: Future[None] | None = None

    def write(self, function: Callable[..., None], *arguments: Any) -> None:
        """The arguments must not change afterwards."""
        if self._thread is None:
            function(*arguments)
            return
        previous = self._last

        def after_previous() -> None:
            if previous:
                previous.result()
            function(*arguments)

        self._last = self._thread.submit(after_previous)

    def wait(self) -> None:
        """Returns when all is written, or raises what went wrong."""
        if self._last:
            self._last.result()

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()
        self.wait()
