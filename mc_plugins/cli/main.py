"""The entry point: subcommands, logging, and errors as one message."""

import contextlib
import io
import logging
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.cli.ask import ask
from mc_plugins.cli.calibrate import calibrate
from mc_plugins.cli.compare import compare
from mc_plugins.cli.components import components
from mc_plugins.cli.distill import distill
from mc_plugins.cli.ensemble import ensemble
from mc_plugins.cli.evaluate import evaluate
from mc_plugins.cli.explain import explain
from mc_plugins.cli.export import export
from mc_plugins.cli.extract import extract
from mc_plugins.cli.finetune import finetune
from mc_plugins.cli.index import index
from mc_plugins.cli.inspect import inspect
from mc_plugins.cli.output import printable
from mc_plugins.cli.predict import predict
from mc_plugins.cli.report import report
from mc_plugins.cli.score import score
from mc_plugins.cli.serve import serve
from mc_plugins.cli.sweep import sweep
from mc_plugins.cli.train import train
from mc_plugins.errors import FULL_INSTALL, McError, TrainingInterruptedError
from mc_plugins.training.processes.children import follow_parent
from mc_plugins.version import VERSION

_NOT_IN_SLIM = ("torch", "spacy", "onnx", "_jsonnet", "pooch", "tensorboardX")
_ENOUGH_ALONE = ("spacy", "jsonnet", "pooch")  # To answer. A command that trains will ask for torch next.

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (
    (train, evaluate, predict, score),
    (ask, index, extract),
    (finetune, distill, ensemble, calibrate, export, serve),
    (explain, report, sweep, compare, inspect, components),
):
    for command in group:
        app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"mc_plugins {VERSION}")
        raise typer.Exit


@app.callback()
def _mcrun(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Extractive question answering: train readers, score them, and get answers."""


class _Notices(logging.Handler):
    """Writes to whatever standard error is at the moment, which a progress bar replaces."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        with contextlib.suppress(OSError):
            print(prefix + printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    package = logging.getLogger("mc_plugins")
    package.handlers, package.propagate = [_Notices()], False
    package.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    keep_freed_memory()
    # As an exception, SIGTERM lets a command remove its unfinished output.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    follow_parent()
    try:
        app(prog_name="mcrun")
    except TrainingInterruptedError as error:
        package.info("%s", error)
        sys.exit(128 + error.signal_number)
    except McError as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        if error.name not in _NOT_IN_SLIM:
            raise
        package_name = str(error.name).lstrip("_")
        advice = f"run: pip install {package_name}" if package_name in _ENOUGH_ALONE else FULL_INSTALL
        _fail(f"this needs {package_name}, which is not installed; {advice}")
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def _fail(message: str) -> NoReturn:
    rank = os.environ.get("RANK", "0")
    print(f"error: {'' if rank == '0' else f'worker {rank}: '}{printable(message)}", file=sys.stderr)
    sys.exit(1)
