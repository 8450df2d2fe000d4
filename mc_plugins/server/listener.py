"""The socket, and uvicorn on it."""

import asyncio
import logging
import os
import signal
import socket

import h11
import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from mc_plugins.errors import McError

logger = logging.getLogger(__name__)

_LONGEST_SHUTDOWN_SECONDS = 300
_READ_SECONDS = 30


class _Impatient(H11Protocol):
    """Closes a connection whose next request is not whole in time, and at shutdown one that is still uploading."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self.conn.their_state is h11.SEND_BODY:
            self.transport.abort()
        else:
            super().shutdown()

    def _start_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(_READ_SECONDS, self._give_up)

    def _give_up(self) -> None:
        is_whole = self.conn.their_state in (h11.DONE, h11.MUST_CLOSE)
        if not is_whole or self.cycle.response_complete:
            self.transport.abort()


def bind(host: str, port: int) -> socket.socket:
    """Claims the port before the model loads, so that a busy one is reported at once."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen()
    except OSError as error:
        listener.close()
        raise McError(f"cannot listen on {host}:{port}: {error.strerror}; choose another --port or --host") from error
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serves until SIGTERM or Ctrl-C, then finishes the requests that it has accepted."""
    host, port = listener.getsockname()[:2]
    logger.info("listening on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    # No access log: a URL is the client's text too. h11 bounds a request's head, which httptools does not.
    config = uvicorn.Config(
        app, http=_Impatient, log_level="warning", access_log=False, timeout_graceful_shutdown=_LONGEST_SHUTDOWN_SECONDS
    )
    try:
        uvicorn.Server(config).run([listener])
    except SystemExit as stop:  # uvicorn raises the signal again once it is done, but this is a clean end.
        if stop.code != 128 + signal.SIGTERM:
            raise
