"""The queue of requests, and the threads that hand them to workers."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from mc_plugins.inference.predictor import Predictor
from mc_plugins.server.worker import Conclusion, Request, Worker
from mc_plugins.types import Question

# A request of more text than this is large. Tokens take far more memory than text, so large ones take turns.
_LARGE_CHARACTERS = 50_000
# Requests whose lengths are within this factor pad each other for less than a pass of their own would cost.
_LIKE_LENGTH = 1.25


class QueueFullError(Exception):
    """There is no room for the request at the moment."""


class Batcher:
    """Hands requests to workers, each of which is a thread.

    Nothing waits for company: what arrives during a worker's round shares its next.
    """

    def __init__(self, predictor: Predictor, count: int, max_records: int, on_round: Callable[[int], None]) -> None:
        self.records = 0
        self._max_records = max_records
        self._max_active = 2 * predictor.batch_size
        self._short: deque[Request] = deque()
        self._large: deque[Request] = deque()
        self._changed = threading.Condition()
        self._closing = False
        workers = [Worker(predictor, on_round, self._release) for _ in range(count)]
        self._threads = [threading.Thread(target=self._feed, args=[worker], daemon=True) for worker in workers]
        for thread in self._threads:
            thread.start()

    def submit(self, questions: Sequence[Question], top_k: int, conclude: Conclusion) -> Future[Any]:
        """The future holds what `conclude`, which may use the predictor too, makes of the predictions.

        Cancelling it drops the request, at the latest after the round under way.
        """
        characters = sum(len(text) for each in questions for text in (each.text, *each.passages))
        request = Request(questions, top_k, conclude, characters)
        request.future.add_done_callback(self._withdraw)
        with self._changed:
            if self.records + len(questions) > self._max_records:
                raise QueueFullError
            self.records += len(questions)
            (self._large if characters > _LARGE_CHARACTERS else self._short).append(request)
            self._changed.notify()
        return request.future

    def close(self) -> None:
        """Returns when all that was accepted has been answered."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _feed(self, worker: Worker) -> None:
        large: Request | None = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: worker.active or self._short or self._large or self._closing)
                admitted = self._take_short(worker)
                if self._large and large not in worker.active:
                    admitted.append(large := self._large.popleft())
            if not admitted and not worker.active:
                return
            worker.run_round(admitted)

    def _take_short(self, worker: Worker) -> list[Request]:
        """The oldest request and those of like length, which pads little and leaves the other workers the rest.

        A worker that is alone takes all, and so does one with long work in hand, whose rounds are too slow to sit out.
        """
        taken = list(self._short)
        if taken and len(self._threads) > 1 and not worker.active:
            oldest = taken[0].characters
            taken = [each for each in taken if oldest / _LIKE_LENGTH <= each.characters <= oldest * _LIKE_LENGTH]
        taken = taken[: max(0, self._max_active - len(worker.active))]
        for request in taken:
            self._short.remove(request)
        return taken

    def _withdraw(self, future: Future[Any]) -> None:
        """Frees the place of a request that was cancelled while it waited."""
        if not future.cancelled():
            return
        with self._changed:
            for waiting in (self._short, self._large):
                for request in [request for request in waiting if request.future is future]:
                    waiting.remove(request)
                    self._release(request)

    def _release(self, request: Request) -> None:
        request.jobs.clear()
        with self._changed:
            self.records -= len(request.questions)
