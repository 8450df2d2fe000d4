"""The processes of one run, and what they exchange. Everything travels as plain bytes: nothing is pickled."""

import importlib
import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from mc_plugins.backends.hardware import choose_device, worker_device
from mc_plugins.errors import WorkerLostError
from mc_plugins.training.processes.launcher import RENDEZVOUS_VARIABLE


@dataclass(frozen=True)
class Workers:
    """This process's place among them. The first one alone writes."""

    device: torch.device
    rank: int = 0
    count: int = 1

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def add_up(self, tensor: Tensor) -> None:
        if self.count > 1:
            with _peers_alive():
                distributed.all_reduce(tensor)

    def any(self, flag: int) -> int:
        """The largest of the workers' flags."""
        return max(self.gather(flag)) if self.count > 1 else flag

    def gather(self, value: Any) -> list[Any]:
        """Every worker's JSON value, in order of rank."""
        data = json.dumps(value).encode()
        return [json.loads(self.broadcast(data, source)) for source in range(self.count)]

    def broadcast(self, data: bytes, source: int = 0) -> bytes:
        if self.count == 1:
            return data
        with _peers_alive():
            size = torch.tensor(len(data), device=self.device)
            distributed.broadcast(size, source)
            if not size:
                return b""
            buffer = torch.frombuffer(bytearray(data if self.rank == source else int(size)), dtype=torch.uint8)
            buffer = buffer.to(self.device)
            distributed.broadcast(buffer, source)
        return buffer.cpu().numpy().tobytes()


@contextmanager
def join_workers(device_name: str | None) -> Iterator[Workers]:
    """Joins the group that torchrun or `--workers` has described in the environment, if there is one."""
    count = int(os.environ.get("WORLD_SIZE", "1"))
    if count == 1 or "RANK" not in os.environ:
        device = choose_device(device_name)
        with _current(device):
            yield Workers(device)
        return
    rank, place = int(os.environ["RANK"]), int(os.environ.get("LOCAL_RANK", "0"))
    device = worker_device(device_name, place, int(os.environ.get("LOCAL_WORLD_SIZE", place + 1)))
    backend = "nccl" if device.type == "cuda" else "gloo"
    # Optimizers import this on first use, and it holds on to the group that exists then. That group's threads would
    # never be joined, and one that frees a tensor while Python shuts down aborts the process.
    importlib.import_module("torch._dynamo")
    with _current(device):
        with _peers_alive(), _without_output():
            # As a file:// address, a path with a space or a question mark would reach torch mangled.
            meeting = os.environ.get(RENDEZVOUS_VARIABLE)
            store = distributed.FileStore(meeting, count) if meeting else None  # type: ignore[attr-defined]
            distributed.init_process_group(backend, store=store, world_size=count, rank=rank)
        yield Workers(device, rank, count)
        distributed.destroy_process_group()


@contextmanager
def _without_output() -> Iterator[None]:
    """Some versions of torch greet on standard output, which is for a command's result."""
    kept = os.dup(1)
    try:
        with open(os.devnull, "wb") as nothing:
            os.dup2(nothing.fileno(), 1)
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _current(device: torch.device) -> AbstractContextManager[Any]:
    """Streams, graphs and pinned memory go to the current card, which would otherwise be the first."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


@contextmanager
def _peers_alive() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise WorkerLostError from error
