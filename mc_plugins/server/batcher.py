"""One thread that reads for all requests, a batch at a time."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from mc_plugins.inference.predictor import Job, Predictor
from mc_plugins.types import Encoded, Prediction, Question, Window

# A request of more text than this is large. Tokens take far more memory than text, so large ones take turns.
_LARGE_CHARACTERS = 50_000


class QueueFullError(Exception):
    """There is no room for the request at the moment."""


@dataclass(eq=False)
class _Request:
    questions: Sequence[Question]
    top_k: int
    conclude: Callable[[list[Prediction]], Any]
    future: Future[Any] = field(default_factory=Future)
    jobs: list[Job] = field(default_factory=list)
    unread: deque[tuple[Job, int, Window]] = field(default_factory=deque)

    @property
    def is_large(self) -> bool:
        return sum(len(text) for each in self.questions for text in (each.text, *each.passages)) > _LARGE_CHARACTERS


class Batcher:
    """Each round takes windows from all open requests in turn, so that a long document delays a short one by a
    round and not by its length. Nothing waits for company: what arrives during a round shares the next.
    """

    def __init__(self, predictor: Predictor, max_records: int, on_round: Callable[[int], None]) -> None:
        self.records = 0
        self._predictor = predictor
        self._max_records = max_records
        self._max_active = 2 * predictor.batch_size
        self._on_round = on_round
        self._short: deque[_Request] = deque()
        self._large: deque[_Request] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self._thread = threading.Thread(target=self._work, name="batcher", daemon=True)
        self._thread.start()

    def submit(
        self, questions: Sequence[Question], top_k: int, conclude: Callable[[list[Prediction]], Any]
    ) -> Future[Any]:
        """The future holds what `conclude`, which may use the model too, makes of the predictions."""
        request = _Request(questions, top_k, conclude)
        request.future.set_running_or_notify_cancel()
        with self._changed:
            if self.records + max(len(questions), 1) > self._max_records:
                raise QueueFullError
            self.records += max(len(questions), 1)
            (self._large if request.is_large else self._short).append(request)
            self._changed.notify()
        return request.future

    def close(self) -> None:
        """Returns when all that was accepted has been answered."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        active: list[_Request] = []
        large: _Request | None = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.records or self._closing)
                if not self.records:
                    return
                admitted = [self._short.popleft() for _ in range(min(len(self._short), self._max_active - len(active)))]
                if self._large and (large is None or large.future.done()):
                    admitted.append(large := self._large.popleft())
            for request in admitted:
                self._attempt(request, self._prepare)
            active += [request for request in admitted if not request.future.done()]
            self._read_round(active)
            for request in active:
                if not request.unread and not request.future.done():
                    self._attempt(request, self._finish)
            active = [request for request in active if not request.future.done()]

    def _read_round(self, active: list[_Request]) -> None:
        shares: dict[_Request, list[tuple[Job, int, Window]]] = {}
        tokens = 0
        for request in _in_turns(active):
            if request in shares and tokens >= self._predictor.batch_tokens:
                break
            shares.setdefault(request, []).append(item := request.unread.popleft())
            tokens += len(item[2])
        work = [item for share in shares.values() for item in share]
        self._on_round(len(work))
        try:
            self._predictor.read(work)
        except Exception:
            # Each request starts again alone, so that only the one at fault fails.
            for request in shares:
                self._attempt(request, self._answer_alone)

    def _prepare(self, request: _Request) -> None:
        passages: dict[str, Encoded] = {}
        request.jobs = [self._predictor.prepare(question, request.top_k, passages) for question in request.questions]
        work = [(job, at, window) for job in request.jobs for at, window in job.unread]
        request.unread = deque(sorted(work, key=lambda item: len(item[2])))

    def _finish(self, request: _Request) -> None:
        self._succeed(request, [self._predictor.finish(job) for job in request.jobs])

    def _answer_alone(self, request: _Request) -> None:
        self._succeed(request, list(self._predictor.answer_all(request.questions, request.top_k)))

    def _succeed(self, request: _Request, predictions: list[Prediction]) -> None:
        result = request.conclude(predictions)
        self._release(request)
        request.future.set_result(result)

    def _attempt(self, request: _Request, step: Callable[[_Request], None]) -> None:
        try:
            step(request)
        except Exception as error:
            self._release(request)
            request.future.set_exception(error)

    def _release(self, request: _Request) -> None:
        request.jobs.clear()
        with self._changed:
            self.records -= max(len(request.questions), 1)


def _in_turns(requests: list[_Request]) -> Iterator[_Request]:
    while requests := [request for request in requests if request.unread]:
        yield from requests
