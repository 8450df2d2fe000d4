"""mcrun serve"""

import os
from pathlib import Path
from typing import Annotated

import typer

from mc_plugins.backends.cores import usable_cores
from mc_plugins.backends.runtime import DEFAULT_BATCH_SIZE, Runtime
from mc_plugins.cli import options
from mc_plugins.config.jsonnet import from_system
from mc_plugins.documents.searching import Documents
from mc_plugins.errors import ConfigError, import_extra
from mc_plugins.inference.loading import load_model, reading_overrides
from mc_plugins.inference.model_names import HUB_PREFIX
from mc_plugins.inference.predictor import Predictor
from mc_plugins.sources.locations import without_secrets

_WORKERS_ON_TORCH = 2


def serve(
    model: options.ModelName,
    index: options.Index = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    max_body_bytes: Annotated[int, typer.Option(min=1, help="A larger request gets status 413.")] = 2_000_000,
    max_file_bytes: Annotated[int, typer.Option(min=1, help="A larger document gets status 413.")] = 20_000_000,
    max_queue: Annotated[int, typer.Option(min=1, help="With this many records waiting, requests get 503.")] = 1024,
    max_answers: Annotated[int, typer.Option(min=1, help="A request for more answers in all gets 413.")] = 10_000,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="On loopback, also answer under this host name.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="ORIGIN", help="Also answer pages of this origin: https://example.org.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, help="Threads that answer side by side. Default: one a core; on torch, 2 at most."),
    ] = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    retrieve: options.Retrieve = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
    backend: options.Backend = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Answer over HTTP, with a page to try at /. If MCRUN_TOKEN is set, requests need it as a bearer token."""
    token = os.environ.get("MCRUN_TOKEN")
    if token is not None and not token.strip():
        raise ConfigError("MCRUN_TOKEN is empty; give it a secret, or unset it to serve without one")
    # On torch, the threads of one worker wait for one another whenever the event loop takes a core.
    threads = None if "OMP_NUM_THREADS" in os.environ else max(1, usable_cores() // (workers or _WORKERS_ON_TORCH))
    runtime = Runtime(device, precision, backend, batch_size, threads)
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        import_extra(module, "serve")
    from mc_plugins.server.app import Limits, Served, create_app
    from mc_plugins.server.listener import bind, run
    from mc_plugins.server.origins import Access, is_loopback

    documents = Documents.of_index(index, hides_folders=True) if index else None
    with bind(host, port) as listener:
        changes = reading_overrides(options.merged(overrides, {"decoding.retrieve": retrieve}), skimmer, always_answer)
        predictor = load_model(model, changes, runtime).predictor
        origins = [origin.lower().rstrip("/") for origin in allow_origin or ()]
        access = Access(token, is_loopback(listener.getsockname()[0]), [host, *(allow_host or ())], origins)
        limits = Limits(max_body_bytes, max_queue, max_answers, max_file_bytes)
        served = Served(predictor, _short_name(model), documents)
        run(create_app(served, _worker_count(predictor, workers), limits, access), listener)


def _short_name(model: str) -> str:
    """The page needs no token, so it does not tell where on this machine a model lies."""
    path = Path(model.removeprefix(HUB_PREFIX))
    if not path.exists():
        return without_secrets(model)
    whole = path.resolve()
    return from_system(whole.parent.name if whole.name == "model.tar.gz" else whole.name)


def _worker_count(predictor: Predictor, wanted: int | None) -> int:
    """A GPU gets one, since a second would only take turns with it."""
    if not predictor.network.on_cpu:
        return 1
    return wanted or max(predictor.network.copies, min(_WORKERS_ON_TORCH, usable_cores()))
