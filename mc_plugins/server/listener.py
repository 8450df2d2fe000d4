"""The socket, and uvicorn on it."""

import logging
import os
import signal
import socket

import uvicorn
from fastapi import FastAPI

from mc_plugins.errors import McError

logger = logging.getLogger(__name__)

_LONGEST_SHUTDOWN_SECONDS = 300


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
        app, http="h11", log_level="warning", access_log=False, timeout_graceful_shutdown=_LONGEST_SHUTDOWN_SECONDS
    )
    try:
        uvicorn.Server(config).run([listener])
    except SystemExit as stop:  # uvicorn raises the signal again once it is done, but this is a clean end.
        if stop.code != 128 + signal.SIGTERM:
            raise
