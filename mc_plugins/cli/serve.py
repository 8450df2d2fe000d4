"""mcrun serve"""

import os
from typing import Annotated

import typer

from mc_plugins.cli import options
from mc_plugins.errors import import_extra
from mc_plugins.inference.loading import load_model
from mc_plugins.inference.predictor import DEFAULT_BATCH_SIZE
from mc_plugins.training.launcher import usable_cores


def serve(
    model: options.ModelName,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    max_body_bytes: Annotated[int, typer.Option(min=1, help="A larger request gets status 413.")] = 2_000_000,
    max_queue: Annotated[int, typer.Option(min=1, help="With this many records waiting, requests get 503.")] = 1024,
    batch_size: options.BatchSize = DEFAULT_BATCH_SIZE,
    retrieve: options.Retrieve = None,
    overrides: options.Overrides = "",
    device: options.Device = None,
    precision: options.Precision = "fp32",
    include_package: options.IncludePackage = None,
) -> None:
    """Answer over HTTP, with a page to try at /. If MCRUN_TOKEN is set, requests need it as a bearer token."""
    # The event loop needs a core. A tensor thread that shared it would keep all the others waiting.
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, usable_cores() - 1)))
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        import_extra(module, "serve")
    from mc_plugins.server.app import Limits, create_app
    from mc_plugins.server.listener import bind, run

    with bind(host, port) as listener:
        loaded = load_model(
            model, options.merged(overrides, {"decoding.retrieve": retrieve}), device, precision, batch_size
        )
        run(create_app(loaded.predictor, Limits(max_body_bytes, max_queue), os.environ.get("MCRUN_TOKEN")), listener)
