"""Turning a torch model into an ONNX graph, and checking the result at shapes that the exporter never saw."""

import io
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from mc_plugins.archive import SavedNetwork
from mc_plugins.archive.tables import TableStorage
from mc_plugins.backends.int8_layers import use_int8_layers
from mc_plugins.backends.network import Network
from mc_plugins.backends.onnx_network import MAP_PREFIX, OnnxNetwork
from mc_plugins.backends.onnx_weights import Separated, separate_weights
from mc_plugins.backends.quantization import quantized, survives_int8
from mc_plugins.backends.samples import shaped_batches, varied_batches
from mc_plugins.backends.torch_network import TorchNetwork, to_tensors
from mc_plugins.backends.torch_weights import round_frozen_tables, saved_weights
from mc_plugins.config import Registrable
from mc_plugins.data import Featurizer
from mc_plugins.errors import ArchiveError, McError, first_line
from mc_plugins.models import Model
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.maps import collecting_maps
from mc_plugins.types import Batch

_TOLERANCE = 1e-3
_CPU = torch.device("cpu")
_ONE_EXPORT_AT_A_TIME = threading.Lock()  # The exporter keeps its state in globals.


def export_network(model: Model, featurizer: Featurizer, int8: bool, storage: TableStorage) -> SavedNetwork:
    """A model on the CPU as a graph that agrees with it. The model itself is changed, and of no more use."""
    if not featurizer.can_export:
        raise ArchiveError(f"a model on {type(featurizer).__name__} cannot be exported to ONNX")
    round_frozen_tables(model, storage)
    batches = shaped_batches(featurizer)
    if not int8:
        separated = separate_weights(_graph_of(model, batches), saved_weights(model, storage), keep_unused=True)
        return SavedNetwork(featurizer.files(), separated.tensors, separated.graph, separated.graph_tensors)
    originals = list(map(TorchNetwork(model, _CPU), batches))
    if featurizer.prefers_int8:
        use_int8_layers(model, [to_tensors(batch, _CPU) for batch in varied_batches(featurizer)])
        separated = Separated(_graph_of(model, batches, is_exact=False), {}, {})
    else:
        # The quantizer needs weights in the layout of the graph's operators. Unfolded, they stay as torch has them.
        graph = quantized(_graph_of(model, batches, fold_constants=True))
        separated = separate_weights(graph, saved_weights(model, storage), keep_unused=False)
    saved = SavedNetwork(
        featurizer.files(), separated.tensors, separated.graph, separated.graph_tensors, runs_on_torch=False
    )
    if not survives_int8(OnnxNetwork.load(saved), batches, originals):
        raise ArchiveError("in int8 this model's probabilities move too far from those in fp32")
    return saved


def agrees(network: Network, model: Model, featurizer: Featurizer, int8: bool) -> bool:
    """Whether a graph that was exported earlier still computes what the model does."""
    batches = shaped_batches(featurizer)
    originals = list(map(TorchNetwork(model, _CPU), batches))
    if int8:
        return survives_int8(network, batches, originals)
    return all(_is_close(network(batch), wanted) for batch, wanted in zip(batches, originals, strict=True))


def _graph_of(model: Model, batches: Sequence[Batch], fold_constants: bool = False, is_exact: bool = True) -> bytes:
    calls = [(to_tensors(batch, _CPU),) for batch in batches]
    try:
        return _checked_graph(model, calls, fold_constants, is_exact)
    except Exception as error:
        reason = first_line(error)[:200]
        culprit = _culprit(model, calls) if is_exact else type(model).__name__
        raise ArchiveError(f"{culprit} cannot be exported: {reason}") from error


class _Flat(nn.Module):
    """A part with its nested arguments and results as flat tensors, which is all that the tracer takes.

    The maps that it offers follow its results.
    """

    def __init__(self, part: nn.Module, structure: pytree.TreeSpec) -> None:
        super().__init__()
        self.part = part
        self.structure = structure
        self.map_names: list[str] = []

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        # The exporter always turns its log on, and would print a graph that fails among the answers on standard output.
        torch._C._jit_set_onnx_log_enabled(False)
        maps: dict[str, Tensor] = {}
        with collecting_maps(maps):
            results = self.part(*pytree.tree_unflatten(tensors, self.structure))
        self.map_names = list(maps)
        return *pytree.tree_leaves(results), *maps.values()


def _checked_graph(
    part: nn.Module, calls: Sequence[tuple[Any, ...]], fold_constants: bool = False, is_exact: bool = True
) -> bytes:
    """The first call is traced. The graph must then give torch's shapes for all, and its values too if `is_exact`."""
    tensors, structure = pytree.tree_flatten(calls[0])
    first = calls[0][0]
    names = list(first) if isinstance(first, Mapping) else [f"input{index}" for index in range(len(tensors))]
    flat = _Flat(part, structure).eval()
    buffer: Any = io.BytesIO()
    # The newer exporter freezes sequence lengths without a word, so the tracing one is used.
    with _ONE_EXPORT_AT_A_TIME, torch.no_grad(), warnings.catch_warnings(action="ignore"):
        expected = [flat(*pytree.tree_leaves(call)) for call in calls]
        free = {
            name: {axis: f"{name}_{axis}" for axis in _free_axes(name, x)}
            for name, x in zip(names, tensors, strict=True)
        }
        output_names = [*SpanLogits._fields, *(MAP_PREFIX + name for name in flat.map_names)]
        torch.onnx.export(
            flat,
            tuple(tensors),
            buffer,
            input_names=names,
            output_names=output_names if isinstance(part, Model) else None,
            dynamic_axes=free,
            opset_version=18,
            do_constant_folding=fold_constants,
            dynamo=False,
        )
    run = OnnxNetwork(buffer.getvalue(), {}).run
    for call, results in zip(calls, expected, strict=True):
        outputs = run({name: x.contiguous().numpy() for name, x in zip(names, pytree.tree_leaves(call), strict=True)})
        for got, wanted in zip(outputs, results, strict=True):
            if got.shape != wanted.shape or (is_exact and not _is_close(got, wanted.numpy())):
                raise McError("its graph gives other values than torch at another batch size or length")
    return buffer.getvalue()


def _is_close(got: ArrayLike, wanted: ArrayLike) -> bool:
    return np.allclose(got, wanted, _TOLERANCE, _TOLERANCE)


def _free_axes(name: str, tensor: Tensor) -> range:
    """Rows and tokens. The width of features, and a word's characters, are fixed."""
    return range(1 if name == "character_ids" else min(2, tensor.ndim - tensor.is_floating_point()))


def _culprit(model: nn.Module, calls: Sequence[tuple[Any, ...]]) -> str:
    """The innermost part that fails when it is exported alone."""
    parts: dict[Any, str] = {
        part: name for name, part in model.named_modules() if isinstance(part, Registrable) and name
    }
    seen: dict[nn.Module, dict[int, tuple[Any, ...]]] = {}

    def recorder(number: int) -> Callable[..., None]:
        return lambda part, arguments, _: seen.setdefault(part, {}).update({number: arguments})

    for number, call in enumerate(calls):
        hooks = [part.register_forward_hook(recorder(number)) for part in parts]
        with torch.no_grad():
            model(*call)
        for hook in hooks:
            hook.remove()
    for part, arguments in seen.items():  # In the order in which they finished: inner ones first.
        try:
            _checked_graph(part, list(arguments.values()))
        except Exception:
            return f"{type(part).__name__} (model.{parts[part]})"
    return type(model).__name__
