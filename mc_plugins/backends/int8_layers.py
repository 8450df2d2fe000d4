"""A transformer's linear layers in int8, in the form that the exporter traces.

A few features of a transformer's states are a hundred times larger than the rest, and would take up all of int8's
range. So each input feature is first centred, and divided by the square root of its usual reach, which the weights
make up for (SmoothQuant, Xiao et al. 2023).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

# Seven-bit weights cannot overflow on processors without VNNI.
_LARGEST_WEIGHT = 64
_NARROWEST_LAYER = 64
_TINY = 1e-8


def use_int8_layers(model: nn.Module, batches: Sequence[Mapping[str, Tensor]]) -> None:
    """Replaces the model's wide linear layers, as measured on the batches, and stores its embeddings in fp16."""
    inputs: dict[nn.Module, list[Tensor]] = defaultdict(list)
    wide = [each for each in model.modules() if type(each) is nn.Linear and min(each.weight.shape) >= _NARROWEST_LAYER]
    hooks = [
        each.register_forward_pre_hook(lambda layer, x: inputs[layer].append(x[0].flatten(0, -2))) for each in wide
    ]
    with torch.no_grad():
        for batch in batches:
            model(batch)
        for hook in hooks:
            hook.remove()
        for parent in list(model.modules()):
            for name, child in parent.named_children():
                if isinstance(child, nn.Linear) and child in inputs:
                    setattr(parent, name, _Int8Linear(child, torch.cat(inputs[child])))
                elif type(child) is nn.Embedding:
                    child.half().register_forward_hook(lambda _, __, rows: rows.float())


class _Int8Linear(nn.Module):
    def __init__(self, layer: nn.Linear, seen: Tensor) -> None:
        super().__init__()
        centre = seen.mean(0)
        reach = (seen - centre).abs().amax(0)
        # A feature that happened to stay small in so little text may not always.
        smoothing = reach.clamp(min=max(reach.median().item(), _TINY)).sqrt()
        weight = layer.weight * smoothing
        scales = weight.abs().amax(1).clamp(min=_TINY) / _LARGEST_WEIGHT
        bias = functional.linear(centre, layer.weight, layer.bias)
        self.centre = nn.Buffer(centre)
        self.shrinking = nn.Buffer(1 / smoothing)
        self.integers = nn.Buffer((weight / scales.unsqueeze(1)).round().to(torch.int8).t().contiguous())
        self.scales = nn.Buffer(scales)
        self.bias = nn.Buffer(bias)

    def forward(self, x: Tensor) -> Tensor:
        return _Int8Product.apply((x - self.centre) * self.shrinking, self.integers, self.scales, self.bias)


class _Int8Product(torch.autograd.Function):
    """onnxruntime's kernel rounds the input too, with one scale for the whole of it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, integers: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
        return x @ integers.float() * scales + bias

    @staticmethod
    def symbolic(graph: Any, x: Any, integers: Any, scales: Any, bias: Any) -> Any:
        zero = graph.op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        product = graph.op("com.microsoft::DynamicQuantizeMatMul", x, integers, scales, zero, bias)
        return product.setType(x.type().with_sizes([None] * x.type().dim()))
