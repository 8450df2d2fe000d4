"""Taking the weights out of an ONNX graph, so that it shares those that are saved for torch."""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx

from mc_plugins.archive import Archive
from mc_plugins.archive.format import WEIGHTS
from mc_plugins.archive.tables import ROW_SCALES, unscaled
from mc_plugins.archive.tensors import content_key
from mc_plugins.types import Array


class Separated(NamedTuple):
    """A graph, the tensors to save beside it, and the tensor that each of its outside initializers is."""

    graph: bytes
    tensors: dict[str, Array]
    graph_tensors: dict[str, str]


def separate_weights(graph: bytes, weights: Mapping[str, Array], keep_unused: bool) -> Separated:
    """Each initializer that equals one of the saved `weights` becomes a reference to it."""
    model = onnx.load_from_string(graph)
    floats = {name: array for name, array in unscaled(weights).items() if array.dtype.kind == "f"}
    names = {content_key(array.astype(np.float32)): name for name, array in floats.items()}
    graph_tensors: dict[str, str] = {}
    for initializer in list(model.graph.initializer):
        if name := names.get(content_key(onnx.numpy_helper.to_array(initializer))):
            graph_tensors |= _refer_to(model.graph, initializer.name, name, weights)
            model.graph.initializer.remove(initializer)

    tensors = {name: array for name, array in weights.items() if keep_unused or name in graph_tensors.values()}
    for name, tensor in graph_tensors.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(tensors[tensor].dtype)
        outside = model.graph.initializer.add(
            name=name, data_type=kind, dims=tensors[tensor].shape, data_location=onnx.TensorProto.EXTERNAL
        )
        outside.external_data.add(key="location", value=WEIGHTS)
    return Separated(model.SerializeToString(), tensors, graph_tensors)


def with_tensor_places(archive: Archive) -> Archive:
    """Writes into each graph where its tensors lie in the weights' file, so that any program can open it there."""
    places, networks = archive.tensor_places(), dict(archive.networks)
    for name, network in archive.networks.items():
        if not network.graph_tensors:
            continue
        model = onnx.load_from_string(network.graph)
        for initializer in model.graph.initializer:
            if initializer.name in network.graph_tensors:
                place = places[name][network.graph_tensors[initializer.name]]
                del initializer.external_data[:]
                for key, value in {"location": WEIGHTS, "offset": place.start, "length": len(place)}.items():
                    initializer.external_data.add(key=key, value=str(value))
        networks[name] = dataclasses.replace(network, graph=model.SerializeToString())
    return dataclasses.replace(archive, networks=networks)


def _refer_to(graph: onnx.GraphProto, value: str, tensor: str, weights: Mapping[str, Array]) -> dict[str, str]:
    """The initializers from which the graph gets that value. A compact table needs nodes that widen it too."""
    if weights[tensor].dtype == np.float32:
        return {value: tensor}
    stored, widened, scales = f"{value}:stored", f"{value}:widened", value + ROW_SCALES
    if tensor + ROW_SCALES not in weights:
        graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [value], to=onnx.TensorProto.FLOAT))
        return {stored: tensor}
    graph.node.insert(0, onnx.helper.make_node("Cast", [stored], [widened], to=onnx.TensorProto.FLOAT))
    graph.node.insert(1, onnx.helper.make_node("Mul", [widened, scales], [value]))
    return {stored: tensor, scales: tensor + ROW_SCALES}
