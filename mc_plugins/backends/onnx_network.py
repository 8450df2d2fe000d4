"""A graph on onnxruntime. Nothing here imports torch."""

import ctypes
import os
import threading
import time
import weakref
from collections.abc import Mapping
from typing import Any, Self

from mc_plugins.archive import SavedNetwork
from mc_plugins.backends.cores import allowed_threads
from mc_plugins.backends.no_telemetry import import_onnxruntime
from mc_plugins.errors import ArchiveError, first_line
from mc_plugins.types import Array, Batch

MAP_PREFIX = "map:"
"""What the names of a graph's outputs start with, after those of the start and end logits."""

_INT8_OPERATORS = b"DynamicQuantize"
_MOST_THREADS_FOR_A_BATCH = 8
_SECONDS_TO_COUNT_AS_ALONE = 0.5


class OnnxNetwork:
    """`initializers` has the values, by name, of those that the graph does not hold itself.

    A lone caller's batch is shared out among the cores. Callers side by side each keep to their own core, so that no
    thread waits for another.
    """

    on_cpu = True

    def __init__(self, graph: bytes, initializers: Mapping[str, Array], max_rows: int | None = None) -> None:
        self.runs_on = "onnxruntime int8" if _INT8_OPERATORS in graph else "onnxruntime fp32"
        self.max_rows = max_rows
        self.copies = allowed_threads()
        self._graph = graph
        self._initializers = initializers
        self._start_afresh()
        session = self._session(is_alone=True)
        self._inputs = [each.name for each in session.get_inputs()]
        self._outputs = [each.name for each in session.get_outputs()]
        _NETWORKS.add(self)

    @classmethod
    def load(cls, saved: SavedNetwork, max_rows: int | None = None) -> Self:
        assert saved.graph
        if missing := sorted(set(saved.graph_tensors.values()) - saved.tensors.keys()):
            raise ArchiveError(f"the weights do not fit the graph: they lack {missing[0]}")
        initializers = {name: saved.tensors[tensor] for name, tensor in saved.graph_tensors.items()}
        return cls(saved.graph, initializers, max_rows)

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        start, end = self.run(batch, self._outputs[:2])
        return start, end

    def with_maps(self, batch: Batch) -> tuple[Array, Array, dict[str, Array]]:
        start, end, *maps = self.run(batch)
        names = [name.removeprefix(MAP_PREFIX) for name in self._outputs[2:]]
        return start, end, dict(zip(names, maps, strict=True))

    def run(self, batch: Batch, outputs: list[str] | None = None) -> list[Array]:
        with self._lock:
            self._callers += 1
            if self._callers > 1:
                self._crowded_until = time.monotonic() + _SECONDS_TO_COUNT_AS_ALONE
            session = self._session(is_alone=time.monotonic() > self._crowded_until)
        try:
            return list(session.run(outputs, {name: batch[name] for name in self._inputs}))
        finally:
            with self._lock:
                self._callers -= 1

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._sessions: dict[int, Any] = {}
        self._values: list[Any] = []
        self._callers = 0
        self._crowded_until = 0.0

    def _session(self, is_alone: bool) -> Any:
        threads = min(self.copies, _MOST_THREADS_FOR_A_BATCH) if is_alone else 1
        if threads not in self._sessions:
            self._sessions[threads] = self._open(threads)
        return self._sessions[threads]

    def _open(self, threads: int) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It plans for one shape, and batches differ.
        options.add_session_config_entry("session.force_spinning_stop", "1")  # Another network may run next.
        # A graph may name files that hold its tensors. It is handed them instead, and has nowhere to look.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        # Sessions may go on reading this memory.
        self._values = self._values or list(map(onnxruntime.OrtValue.ortvalue_from_numpy, self._initializers.values()))
        try:
            options.add_external_initializers(list(self._initializers), self._values)
            return onnxruntime.InferenceSession(self._graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise ArchiveError(f"onnxruntime cannot load the network: {first_line(error)}") from error


_NETWORKS: weakref.WeakSet[OnnxNetwork] = weakref.WeakSet()


def _abandon_sessions() -> None:
    """A forked child lacks their threads. Closing one would wait for those for ever, so it is never freed."""
    for network in _NETWORKS:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(network._sessions))
        network._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_sessions)
