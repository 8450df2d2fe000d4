"""Mistakes in a config, each with its path, collected so that one message lists them all."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mc_plugins.errors import ConfigError


class MistakesError(ConfigError):
    """Config errors that already name their paths."""

    def __init__(self, messages: Sequence[str]) -> None:
        listed = "".join(f"\n  {message}" for message in messages)
        super().__init__(messages[0] if len(messages) == 1 else f"the config has {len(messages)} mistakes:{listed}")
        self.messages = messages


def mistake_at(path: str, message: str) -> MistakesError:
    return MistakesError([f"{path}: {message}" if path else message])


@contextmanager
def errors_placed_at(path: str) -> Iterator[None]:
    try:
        yield
    except MistakesError:
        raise
    except ConfigError as error:
        raise mistake_at(path, str(error)) from error


class Mistakes:
    def __init__(self) -> None:
        self._messages: list[str] = []

    def __bool__(self) -> bool:
        return bool(self._messages)

    def add(self, path: str, message: str) -> None:
        self._messages += mistake_at(path, message).messages

    @contextmanager
    def noted(self) -> Iterator[None]:
        """A mistake ends the block, and is kept for `raise_any`."""
        try:
            yield
        except MistakesError as error:
            self._messages += error.messages

    def raise_any(self) -> None:
        if self._messages:
            raise MistakesError(list(dict.fromkeys(self._messages)))
