"""Mistakes that a user can mend. The command line prints these as one message, with no traceback."""

import difflib
import importlib.util
from collections.abc import Iterable
from types import ModuleType

FULL_INSTALL = "install the full package in an environment of its own, with `pip install .` in the project's folder"
EXPORT_THERE = "There, `mcrun export MODEL FOLDER` writes a folder that runs here"


class McError(Exception):
    """The base of every error that this package raises on purpose."""


class ConfigError(McError):
    """A config, an override or an option is wrong."""


class DataError(McError):
    """A data file or a record is missing or malformed."""


class ArchiveError(McError):
    """A saved model cannot be opened or written."""


class TrainingError(McError):
    """A run cannot start or go on."""


class WorkerLostError(TrainingError):
    """One of a run's processes has gone."""

    def __init__(self) -> None:
        super().__init__("a worker was killed or cannot be reached; resume from the last checkpoint with --recover")


class DivergedError(TrainingError):
    """A run's numbers are no longer finite."""

    def __init__(self, symptom: str, step: int) -> None:
        super().__init__(
            f"{symptom} at step {step}; the best weights and the last checkpoint are intact. "
            "Lower trainer.optimizer.lr or set trainer.grad_norm, or train with --precision fp32."
        )


class TrainingInterruptedError(TrainingError):
    """A signal stopped the run after it had saved its state."""

    def __init__(self, message: str, signal_number: int) -> None:
        super().__init__(message)
        self.signal_number = signal_number


def near_miss(name: str, known: Iterable[str]) -> str:
    """A clause that suggests the closest known name, or nothing when none is close."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f"; did you mean '{close[0]}'?" if close else "."


def first_line(error: BaseException) -> str:
    """What a library's error says, without the pages of advice that may follow."""
    return str(error).strip().partition("\n")[0]


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or says which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise McError(f"this needs the '{extra}' extra ({error}); {_how_to_install(module, extra)}") from error


def has_torch() -> bool:
    """The slim install has none."""
    return importlib.util.find_spec("torch") is not None


def _how_to_install(module: str, extra: str) -> str:
    if has_torch():
        return f"in the project's folder, run: pip install '.[{extra}]'"
    if module == "tokenizers" or extra in ("documents", "parquet", "xlsx"):
        return f"in the project's folder, run: pip install './slim[{extra}]'"
    return f"{FULL_INSTALL}, and that extra. {EXPORT_THERE}" if extra == "transformers" else FULL_INSTALL
