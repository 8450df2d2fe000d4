"""Collating the coming steps in helper processes, so that a card need not wait for its next batch."""

import itertools
import multiprocessing
import os
import signal
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import torch

from mc_plugins.training.processes.children import exit_with_parent
from mc_plugins.types import Array, Batch

Step = tuple[int, Array, Array]
"""An epoch, the indices of one step's samples, and which copy in the epoch each is."""
Collate = Callable[[Step], list[Batch]]

_MOST_HELPERS = 6
_STEPS_AHEAD = 24
_collate_in_helper: Collate


def spare_helpers() -> int:
    """One for each thread that the run may use beside its own. They share its data by forking, so need Linux."""
    return min(_MOST_HELPERS, torch.get_num_threads() - 1) if sys.platform == "linux" else 0


class Feeder:
    """`collate` turns a step into its pieces. Without helpers, it runs in this process."""

    def __init__(self, collate: Collate, helpers: int) -> None:
        self._collate = collate
        self._pool: ProcessPoolExecutor | None = None
        if helpers:
            context = multiprocessing.get_context("fork")
            self._pool = ProcessPoolExecutor(helpers, context, _start_helper, (collate, os.getpid()))
            # Python warns of a fork beside CUDA's threads, but the helpers use nothing of theirs.
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pool.submit(os.getpid).result()

    def steps(self, batches: Sequence[Step]) -> Iterator[list[Batch]]:
        done = 0
        if self._pool:
            try:
                submitted = (self._pool.submit(_run_in_helper, step) for step in batches)
                waiting = deque(itertools.islice(submitted, _STEPS_AHEAD))
                while waiting:
                    yield waiting.popleft().result()
                    done += 1
                    waiting.extend(itertools.islice(submitted, 1))
            except BrokenProcessPool:  # A cluster's SIGTERM ends the helpers too, and the run has yet to save.
                self.close()
        yield from map(self._collate, batches[done:])

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def _start_helper(collate: Collate, parent: int) -> None:
    global _collate_in_helper
    _collate_in_helper = collate
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    exit_with_parent(parent)


def _run_in_helper(step: Step) -> list[Batch]:
    return _collate_in_helper(step)
