"""mcrun serve"""

import os
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.errors import ConfigError, import_extra
from mc_plugins.inference.loading import ModelSource
from mc_plugins.inference.predictor import DEFAULT_BATCH_SIZE, Predictor
from mc_plugins.training.processes.children import usable_cores


def serve(
    model: options.ModelName,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    max_body_bytes: Annotated[int, typer.Option(min=1, help="A larger request gets status 413.")] = 2_000_000,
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
        typer.Option(min=1, help="Copies of the model that share a CPU's cores. Default: 2, or 1 on one core."),
    ] = None,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    retrieve: options.Retrieve = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = "fp32",
    include_package: options.IncludePackage = None,
) -> None:
    """Answer over HTTP, with a page to try at /. If MCRUN_TOKEN is set, requests need it as a bearer token."""
    token = os.environ.get("MCRUN_TOKEN")
    if token is not None and not token.strip():
        raise ConfigError("MCRUN_TOKEN is empty; give it a secret, or unset it to serve without one")
    # The threads of one copy wait for one another whenever the event loop takes a core. Separate copies do not.
    count = workers or min(2, usable_cores())
    threads = None if "OMP_NUM_THREADS" in os.environ else max(1, usable_cores() // count)
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        import_extra(module, "serve")
    from mc_plugins.server.app import Limits, create_app
    from mc_plugins.server.listener import bind, run
    from mc_plugins.server.origins import Access, is_loopback

    with bind(host, port) as listener:
        changes = options.merged(overrides, {"decoding.retrieve": retrieve})
        predictors = _predictors(ModelSource(model, changes), count, device, precision, batch_size, threads)
        origins = [origin.lower().rstrip("/") for origin in allow_origin or ()]
        access = Access(token, is_loopback(listener.getsockname()[0]), [host, *(allow_host or ())], origins)
        run(create_app(predictors, Limits(max_body_bytes, max_queue, max_answers), access), listener)


def _predictors(
    source: ModelSource, count: int, device: str | None, precision: str, batch_size: int, threads: int | None
) -> list[Predictor]:
    """A GPU gets one copy, since a second would only take turns with it."""
    predictors = [source.load(device, precision, batch_size, threads).predictor]
    while len(predictors) < count and predictors[0].network.on_cpu:
        predictors.append(source.load(device, precision, batch_size, threads).predictor)
    return predictors
