"""Keeping a library's chatter out of the log, without changing what the host program logs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def muted(logger: logging.Logger) -> Iterator[list[str]]:
    """Within the block, what this thread logs straight to that logger goes into the list, and not into the log."""
    thread, messages = threading.get_ident(), []

    def is_from_another_thread(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return record.thread != thread

    # `logging.warning()` would give a root logger without handlers a lasting one.
    placeholder = logging.NullHandler()
    logger.addFilter(is_from_another_thread)
    logger.addHandler(placeholder)
    try:
        yield messages
    finally:
        logger.removeHandler(placeholder)
        logger.removeFilter(is_from_another_thread)
