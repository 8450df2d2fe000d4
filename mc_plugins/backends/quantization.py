"""Turning an ONNX graph's weights into int8, and checking that its answers survive."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from mc_plugins.backends.network import Network
from mc_plugins.errors import ArchiveError, import_extra
from mc_plugins.sources.muting import muted
from mc_plugins.types import Array, Batch

_TOLERANCE = 0.35


def quantized(graph: bytes) -> bytes:
    quantization = import_extra("onnxruntime.quantization", "onnx")
    with tempfile.TemporaryDirectory() as folder, muted(logging.getLogger()):  # It logs advice to the root logger.
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(_with_lstms_untied(graph))
        # Seven-bit weights cannot overflow on processors without VNNI.
        quantization.quantize_dynamic(source, target, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
        return target.read_bytes()


def _with_lstms_untied(graph: bytes) -> bytes:
    """onnxruntime's quantizer reshapes an LSTM's weights in place, which breaks a second LSTM that shares them."""
    model = import_extra("onnx", "onnx").load_from_string(graph)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Identity" and node.input[0] in tensors:
            tensors[node.output[0]] = tensors[node.input[0]]
        if node.op_type != "LSTM":
            continue
        for index in (1, 2):  # The inputs that are its two weights.
            model.graph.initializer.append(tensors[node.input[index]])
            node.input[index] = model.graph.initializer[-1].name = f"{node.name}/weights{index}"
    return model.SerializeToString()


def check_quantized(network: Network, original: Network, batches: Sequence[Batch]) -> None:
    def softmax(logits: Array, mask: Array) -> Array:
        return torch.softmax(torch.from_numpy(np.where(mask, logits, -np.inf)), -1).numpy()

    for batch in batches:
        mask = batch["passage_mask"]
        for got, wanted in zip(network(batch), original(batch), strict=True):
            if not np.abs(softmax(got, mask) - softmax(wanted, mask)).max() <= _TOLERANCE:
                raise ArchiveError("in int8 this model's probabilities move too far; export it without --int8")
