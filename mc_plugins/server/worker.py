"""Reading for several requests at once with one predictor, a round at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from mc_plugins.inference.passages import KnownPassages
from mc_plugins.inference.predictor import Job, Predictor, read, take_work
from mc_plugins.types import Prediction, Question, Window

type Conclusion = Callable[[Predictor, list[Prediction]], Any]


@dataclass(eq=False)
class Request:
    questions: Sequence[Question]
    top_k: int
    conclude: Conclusion
    characters: int
    future: Future[Any] = field(default_factory=Future)
    jobs: list[Job] = field(default_factory=list)
    unread: deque[tuple[Job, int, Window]] = field(default_factory=deque)


class Worker:
    """Each round takes windows from all of its requests in turn, so that a long document delays a short one by a
    round and not by its length.
    """

    def __init__(
        self, predictor: Predictor, on_round: Callable[[int], None], on_done: Callable[[Request], None]
    ) -> None:
        self.active: list[Request] = []
        self._predictor = predictor
        self._on_round = on_round
        self._on_done = on_done

    def run_round(self, admitted: list[Request]) -> None:
        self.active += admitted
        for request in admitted:
            self._attempt(request, self._prepare)
        for request in [request for request in self.active if request.future.cancelled()]:
            self._drop(request)
        self._read()
        for request in [request for request in self.active if not request.unread]:
            self._attempt(request, _take_work)
        for request in [request for request in self.active if not request.unread]:
            self._attempt(request, self._finish)

    def _read(self) -> None:
        shares: dict[Request, list[tuple[Job, int, Window]]] = {}
        batches = 0.0
        for request in _in_turns(self.active):
            if request in shares and batches >= 1:
                break
            shares.setdefault(request, []).append(item := request.unread.popleft())
            job, _, window = item
            batches += len(window) / job.predictor.batch_tokens
        work = [item for share in shares.values() for item in share]
        self._on_round(len(work))
        try:
            read(work)
        except Exception:
            # Each request starts again alone, so that only the one at fault fails.
            for request in shares:
                self._attempt(request, self._answer_alone)

    def _prepare(self, request: Request) -> None:
        passages: KnownPassages = {}
        request.jobs = [self._predictor.prepare(question, request.top_k, passages) for question in request.questions]
        _take_work(request)

    def _finish(self, request: Request) -> None:
        self._succeed(request, [self._predictor.finish(job) for job in request.jobs])

    def _answer_alone(self, request: Request) -> None:
        self._succeed(request, list(self._predictor.answer_all(request.questions, request.top_k)))

    def _succeed(self, request: Request, predictions: list[Prediction]) -> None:
        result = request.conclude(self._predictor, predictions)
        self._drop(request)
        if request.future.set_running_or_notify_cancel():
            request.future.set_result(result)

    def _attempt(self, request: Request, step: Callable[[Request], None]) -> None:
        try:
            step(request)
        except Exception as error:
            self._drop(request)
            if request.future.set_running_or_notify_cancel():
                request.future.set_exception(error)

    def _drop(self, request: Request) -> None:
        self.active.remove(request)
        self._on_done(request)


def _take_work(request: Request) -> None:
    request.unread = deque(sorted(take_work(request.jobs), key=lambda item: len(item[2])))


def _in_turns(requests: list[Request]) -> Iterator[Request]:
    while requests := [request for request in requests if request.unread]:
        yield from requests
