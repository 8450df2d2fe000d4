"""Turning a recurrent model's graph into int8, and checking that any model's answers survive that."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from mc_plugins.backends.network import Network
from mc_plugins.backends.no_telemetry import import_onnxruntime
from mc_plugins.sources.muting import muted
from mc_plugins.types import Array, Batch

_MOST_CHANGE_IN_A_PROBABILITY = 0.35
# Where a model is unsure of everything, only its logits show a graph to be wrong.
_MOST_ERROR_IN_DEVIATIONS = 0.3


def quantized(graph: bytes) -> bytes:
    import_onnxruntime()
    from onnxruntime import quantization

    with tempfile.TemporaryDirectory() as folder, muted(logging.getLogger()):  # It logs advice to the root logger.
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        source.write_bytes(_with_lstms_untied(graph))
        # Seven-bit weights cannot overflow on processors without VNNI.
        quantization.quantize_dynamic(source, target, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
        return target.read_bytes()


def _with_lstms_untied(graph: bytes) -> bytes:
    """onnxruntime's quantizer reshapes an LSTM's weights in place, which breaks a second LSTM that shares them."""
    model = onnx.load_from_string(graph)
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


def survives_int8(network: Network, batches: Sequence[Batch], originals: Sequence[tuple[Array, Array]]) -> bool:
    """`originals` has the logits that the model gave for each batch in fp32."""
    errors, logits, changes = [], [], []
    for batch, original in zip(batches, originals, strict=True):
        mask = batch["passage_mask"]
        for got, wanted in zip(network(batch), original, strict=True):
            errors.append((got - wanted)[mask])
            logits.append(wanted[mask])
            changes.append(np.abs(_softmax(got, mask) - _softmax(wanted, mask)).max())
    error = np.sqrt(np.mean(np.concatenate(errors) ** 2))
    is_near = error <= _MOST_ERROR_IN_DEVIATIONS * np.concatenate(logits).std()
    return bool(is_near and np.max(changes) <= _MOST_CHANGE_IN_A_PROBABILITY)


def _softmax(logits: Array, mask: Array) -> Array:
    return torch.softmax(torch.from_numpy(np.where(mask, logits, -np.inf)), -1).numpy()
