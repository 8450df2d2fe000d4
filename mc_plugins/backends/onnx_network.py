"""An exported network on onnxruntime. Nothing here imports torch."""

import os
from collections.abc import Mapping
from typing import Self

from mc_plugins.archive import SavedNetwork
from mc_plugins.errors import ArchiveError, first_line, import_extra
from mc_plugins.types import Array, Batch


class OnnxNetwork:
    """`initializers` has the values, by name, of those that the graph does not hold itself."""

    on_cpu = True

    def __init__(self, graph: bytes, initializers: Mapping[str, Array], threads: int | None = None) -> None:
        runtime = import_extra("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0)
        options.enable_mem_pattern = False  # It plans for one shape, and batches differ.
        # A graph may name files that hold its tensors. It is handed them instead, and has nowhere to look.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        # The session may go on reading this memory.
        self._values = [runtime.OrtValue.ortvalue_from_numpy(array) for array in initializers.values()]
        try:
            options.add_external_initializers(list(initializers), self._values)
            self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise ArchiveError(f"onnxruntime cannot load the network: {first_line(error)}") from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    @classmethod
    def load(cls, saved: SavedNetwork, threads: int | None = None) -> Self:
        assert saved.graph
        if missing := sorted(set(saved.graph_tensors.values()) - saved.tensors.keys()):
            raise ArchiveError(f"the weights do not fit the graph: they lack {missing[0]}")
        return cls(saved.graph, {name: saved.tensors[tensor] for name, tensor in saved.graph_tensors.items()}, threads)

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        start, end = self.run(batch)
        return start, end

    def with_maps(self, batch: Batch) -> tuple[Array, Array, dict[str, Array]]:
        return *self(batch), {}

    def run(self, batch: Batch) -> list[Array]:
        return list(self._session.run(None, {name: batch[name] for name in self._inputs}))
