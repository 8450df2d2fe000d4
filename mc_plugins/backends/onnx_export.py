"""Turning a torch model into an ONNX graph, and checking the result at shapes that the exporter never saw."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from mc_plugins.archive import SavedNetwork
from mc_plugins.archive.tables import TableStorage
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.backends.onnx_weights import separate_weights
from mc_plugins.backends.quantization import check_quantized, quantized
from mc_plugins.backends.torch_network import TorchNetwork, to_tensors
from mc_plugins.backends.torch_weights import round_frozen_tables, saved_weights
from mc_plugins.config import Registrable
from mc_plugins.data import Featurizer
from mc_plugins.errors import ArchiveError, McError, first_line, import_extra
from mc_plugins.models import Model
from mc_plugins.nn import SpanLogits
from mc_plugins.types import Batch

_TEXT = (
    "The ferry to Holm leaves at 6.40 from the north pier, and carries 212 passengers. It was built in 1987 by "
    "the yard at Lerwick. In winter a smaller boat takes its place, because the harbour is too shallow at low tide. "
)
_QUESTIONS = ("When was the ferry built?", "Why?", "How many passengers does the ferry to Holm carry on each trip?")
# Rows, and characters of the longest passage. The first is traced, and the others test the trace.
_SHAPES = ((2, 120), (1, 3), (3, 60), (5, 900))
_TOLERANCE = 1e-3
_CPU = torch.device("cpu")


def export_network(model: Model, featurizer: Featurizer, int8: bool, storage: TableStorage) -> SavedNetwork:
    """A model on the CPU as a graph that agrees with it. Its frozen tables are rounded to their storage."""
    import_extra("onnx", "onnx")
    import_extra("onnxruntime", "onnx")
    if not featurizer.can_export:
        raise ArchiveError(
            f"a model on {type(featurizer).__name__} cannot be exported: export is for those on the 'words' featurizer"
        )
    round_frozen_tables(model, storage)
    batches = [_sample_batch(featurizer, rows, characters) for rows, characters in _SHAPES]
    calls = [(to_tensors(batch, _CPU),) for batch in batches]
    try:
        # The quantizer needs weights in the layout of the graph's operators. Unfolded, they stay as torch has them.
        graph = _checked_graph(model, calls, fold_constants=int8)
    except Exception as error:
        reason = first_line(error)[:200]
        raise ArchiveError(f"{_culprit(model, calls)} cannot be exported: {reason}") from error
    if int8:
        graph = quantized(graph)
    separated = separate_weights(graph, saved_weights(model, storage), keep_unused=not int8)
    saved = SavedNetwork(
        featurizer.files(), separated.tensors, separated.graph, separated.graph_tensors, runs_on_torch=not int8
    )
    if int8:
        check_quantized(OnnxNetwork.load(saved), TorchNetwork(model, _CPU), batches)
    return saved


def _sample_batch(featurizer: Featurizer, rows: int, characters: int) -> Batch:
    texts = [(_QUESTIONS[(row + rows) % 3], (_TEXT * 5)[: characters // (row + 1)]) for row in range(rows)]
    return featurizer.collate([featurizer.windows(*map(featurizer.encode, pair))[0] for pair in texts])


class _Flat(nn.Module):
    """A part with its nested arguments and results as flat tensors, which is all that the tracer takes."""

    def __init__(self, part: nn.Module, structure: pytree.TreeSpec) -> None:
        super().__init__()
        self.part = part
        self.structure = structure

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return tuple(pytree.tree_leaves(self.part(*pytree.tree_unflatten(tensors, self.structure))))


def _checked_graph(part: nn.Module, calls: Sequence[tuple[Any, ...]], fold_constants: bool = False) -> bytes:
    tensors, structure = pytree.tree_flatten(calls[0])
    first = calls[0][0]
    names = list(first) if isinstance(first, Mapping) else [f"input{index}" for index in range(len(tensors))]
    flat = _Flat(part, structure).eval()
    buffer: Any = io.BytesIO()
    # The newer exporter freezes sequence lengths without a word, so the tracing one is used.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        free = {
            name: {axis: f"{name}_{axis}" for axis in _free_axes(name, x)}
            for name, x in zip(names, tensors, strict=True)
        }
        torch.onnx.export(
            flat,
            tuple(tensors),
            buffer,
            input_names=names,
            output_names=list(SpanLogits._fields) if isinstance(part, Model) else None,
            dynamic_axes=free,
            opset_version=18,
            do_constant_folding=fold_constants,
            dynamo=False,
        )
        run = OnnxNetwork(buffer.getvalue(), {}).run
        for call in calls:
            leaves = pytree.tree_leaves(call)
            outputs = run({name: x.contiguous().numpy() for name, x in zip(names, leaves, strict=True)})
            for got, wanted in zip(outputs, flat(*leaves), strict=True):
                if got.shape != wanted.shape or not np.allclose(got, wanted.numpy(), _TOLERANCE, _TOLERANCE):
                    raise McError("its graph gives other values than torch at another batch size or length")
    return buffer.getvalue()


def _free_axes(name: str, tensor: Tensor) -> range:
    """Rows and tokens. The width of features, and a word's characters, are fixed."""
    return range(1 if name.endswith("_ids") else min(2, tensor.ndim - tensor.is_floating_point()))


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
