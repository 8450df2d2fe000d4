"""Prometheus counts and latencies. Labels hold route names, never anything that a client chose."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("mcrun_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.seconds = Histogram("mcrun_request_seconds", "Time to answer a request.", ["route"], registry=registry)
        self.waiting = Gauge("mcrun_records_waiting", "Records accepted and not yet answered.", registry=registry)
        self.round_windows = Histogram(
            "mcrun_round_windows",
            "Windows read in one round.",
            buckets=(1, 2, 4, 8, 16, 32, 64, 128),
            registry=registry,
        )


class Measured:
    """Middleware that counts and times each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def measure(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, message["status"]).inc()
                self._metrics.seconds.labels(route).observe(time.perf_counter() - began)
            await send(message)

        await self._app(scope, receive, measure)
