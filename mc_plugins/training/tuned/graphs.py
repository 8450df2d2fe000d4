"""Replaying the forward and backward pass as CUDA graphs, one for each shape of batch."""

import functools
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor

from mc_plugins.backends.torch_network import staged, to_tensors
from mc_plugins.errors import TrainingError, first_line
from mc_plugins.types import Batch

Pass = Callable[[Mapping[str, Tensor]], None]
"""Adds one piece's loss and gradients to tensors that outlive it."""

_MOST_GRAPHS = 100


class Recorder:
    """All that graphs need of CUDA. It works on the current card."""

    def __init__(self) -> None:
        self._stream = torch.cuda.Stream()
        # The graphs run one at a time and keep nothing between runs, so they can share their memory.
        self._pool = torch.cuda.graph_pool_handle()

    def rehearse(self, work: Callable[[], None]) -> None:
        """Runs the work on the stream that will record it, where libraries then set up what they cannot later."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            work()
        torch.cuda.current_stream().wait_stream(self._stream)

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """A function that repeats the work's kernels on the same memory. Recording does not run them."""
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            work()
        return graph.replay

    @contextmanager
    def forbidding_waits(self) -> Iterator[None]:
        """Within the block, an operation that waits for the card raises a RuntimeError."""
        before = torch.cuda.get_sync_debug_mode()
        with warnings.catch_warnings(action="ignore"):  # torch calls the mode a prototype.
            torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode(before)


def recorder_for(device: torch.device) -> Recorder | None:
    return Recorder() if device.type == "cuda" else None


@dataclass
class _Graph:
    inputs: dict[str, Tensor]
    replay: Callable[[], None] | None = None


class Graphs:
    """A shape's first piece runs as usual, its second is recorded, and from then on the record is replayed."""

    def __init__(self, work: Pass, recorder: Recorder, device: torch.device) -> None:
        self._work = work
        self._recorder = recorder
        self._device = device
        self._graphs: dict[Hashable, _Graph] = {}

    def __len__(self) -> int:
        return sum(graph.replay is not None for graph in self._graphs.values())

    def run(self, piece: Batch) -> None:
        shape = tuple((name, array.shape, array.dtype) for name, array in piece.items())
        graph = self._graphs.get(shape)
        if graph is None:
            inputs = to_tensors(piece, self._device)
            self._recorder.rehearse(functools.partial(self._work, inputs))
            if len(self._graphs) < _MOST_GRAPHS:
                self._graphs[shape] = _Graph({name: tensor.clone() for name, tensor in inputs.items()})
            return
        for name, array in piece.items():
            graph.inputs[name].copy_(staged(array, self._device), non_blocking=True)
        if graph.replay is None:
            graph.replay = self._record(graph.inputs)
        graph.replay()

    def _record(self, inputs: dict[str, Tensor]) -> Callable[[], None]:
        try:
            return self._recorder.record(functools.partial(self._work, inputs))
        except RuntimeError as error:
            # Ending a broken capture raises again, and hides the cause. CUDA may be unusable now, so the run ends.
            cause = error.__context__ or error
            if isinstance(cause, torch.OutOfMemoryError):
                raise cause from None
            raise TrainingError(
                f"capturing a CUDA graph failed ({first_line(cause)}). The best weights and the last checkpoint are "
                "intact; resume with --recover -o \"{'trainer.compile': false}\"."
            ) from error
