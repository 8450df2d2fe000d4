"""Writing a recurrent model as ONNX, and checking the result at shapes that the exporter never saw."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from mc_plugins.config import Registrable
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.errors import ArchiveError, McError, first_line, import_extra
from mc_plugins.sources.files import current_files
from mc_plugins.archive.container import Archive, is_export
from mc_plugins.inference.loading import LoadedModel
from mc_plugins.backends.onnx_network import OnnxNetwork
from mc_plugins.backends.quantization import check_quantized, quantized
from mc_plugins.backends.torch_network import to_tensors, torch_model
from mc_plugins.nn.transformer import TransformerEmbedder
from mc_plugins.types import Batch

_TEXT = (
    "The ferry to Holm leaves at 6.40 from the north pier, and carries 212 passengers. It was built in 1987 by "
    "the yard at Lerwick. In winter a smaller boat takes its place, because the harbour is too shallow at low tide. "
)
_QUESTIONS = ("When was the ferry built?", "Why?", "How many passengers does the ferry to Holm carry on each trip?")
# Rows, and characters of the longest passage. The first is traced, and the others test the trace.
_SHAPES = ((2, 120), (1, 3), (3, 60), (5, 900))
_TOLERANCE = 1e-3


def export_model(loaded: LoadedModel, folder: Path, int8: bool = False) -> None:
    """Writes a folder that is a MODEL. Nothing is written unless the graph agrees with torch."""
    import_extra("onnx", "onnx")
    import_extra("onnxruntime", "onnx")
    if folder.is_file() or (current_files(folder) and not is_export(folder)):
        raise ArchiveError(f"{folder} exists and is not an exported model; choose a new folder")
    model, featurizer = torch_model(loaded.predictor.network, "export"), loaded.predictor.featurizer
    if not isinstance(featurizer, WordFeaturizer):
        part = next((each for each in model.modules() if isinstance(each, TransformerEmbedder)), model)
        raise ArchiveError(f"{type(part).__name__} cannot be exported: export is for models on the 'words' featurizer")
    batches = [_sample_batch(featurizer, rows, characters) for rows, characters in _SHAPES]
    calls = [(to_tensors(batch, torch.device("cpu")),) for batch in batches]
    try:
        graph = _checked_graph(model, calls)
    except Exception as error:
        reason = first_line(error)[:200]
        raise ArchiveError(f"{_culprit(model, calls)} cannot be exported: {reason}") from error
    if int8:
        graph = quantized(graph)
        check_quantized(OnnxNetwork(graph), loaded.predictor.network, batches)
    meta = loaded.meta | {"precision": "int8" if int8 else "fp32"}
    archive = Archive(loaded.config, meta, featurizer.files(), graph, exported=True)
    archive.write_folder(folder)


def _sample_batch(featurizer: WordFeaturizer, rows: int, characters: int) -> Batch:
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


def _checked_graph(part: nn.Module, calls: Sequence[tuple[Any, ...]]) -> bytes:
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
            flat, tuple(tensors), buffer, input_names=names, dynamic_axes=free, opset_version=18, dynamo=False
        )
        run = OnnxNetwork(buffer.getvalue()).run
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
