"""The time that `--max-minutes` gives a command."""

import math
import time


class TimeSlot:
    """Counts from when it is made. Without `minutes` it never ends."""

    def __init__(self, minutes: float | None = None) -> None:
        self._end = math.inf if minutes is None else time.monotonic() + 60 * minutes

    @property
    def is_limited(self) -> bool:
        return self._end < math.inf

    def has_room(self, seconds: float = 0.0) -> bool:
        return time.monotonic() + seconds < self._end

    def as_option(self) -> list[str]:
        """The arguments that give another `mcrun train` what is left of the slot."""
        minutes = max(0.0, self._end - time.monotonic()) / 60
        return ["--max-minutes", f"{minutes:.4f}"] if self.is_limited else []
