"""Saying which of a plugin's parts ended a run."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from mc_plugins.errors import TrainingError, TrainingInterruptedError, first_line


@contextmanager
def blamed_on(part: object, name: str) -> Iterator[None]:
    """The errors of our own parts explain themselves, and pass as they are."""
    try:
        yield
    except TrainingInterruptedError:
        raise
    except Exception as error:
        if type(part).__module__.startswith("mc_plugins."):
            raise
        frames = traceback.walk_tb(error.__traceback__)
        own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__") == type(part).__module__]
        place = f" at {own[-1][0].f_code.co_filename}:{own[-1][1]}" if own else ""
        raise TrainingError(
            f"{name} raised {type(error).__name__}{place}: {first_line(error)}. "
            "The best weights and the last checkpoint are intact; fix it, then --recover."
        ) from error
