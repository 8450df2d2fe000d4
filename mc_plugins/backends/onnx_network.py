"""An exported network on onnxruntime. Nothing here imports torch."""

import os

from mc_plugins.errors import ArchiveError, first_line, import_extra
from mc_plugins.types import Array, Batch


class OnnxNetwork:
    def __init__(self, graph: bytes, threads: int | None = None) -> None:
        runtime = import_extra("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = threads or int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0)
        options.enable_mem_pattern = False  # It plans for one shape, and batches differ.
        # A graph may name files that hold its tensors. Ours never do, so there is nowhere to look for them.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            self._session = runtime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:
            raise ArchiveError(f"onnxruntime cannot load the network: {first_line(error)}") from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        start, end = self.run(batch)
        return start, end

    def run(self, batch: Batch) -> list[Array]:
        return list(self._session.run(None, {name: batch[name] for name in self._inputs}))
