"""Networks of the transformers library, as parts."""

import torch
from overrides import override
from torch import Tensor, nn

from mc_plugins.errors import ArchiveError
from mc_plugins.nn.embedders import Embedded, Embedder, Tensors
from mc_plugins.nn.masking import in_compute_dtype
from mc_plugins.sources.hub import require_safetensors, source_of, using_transformers
from mc_plugins.types import Json, TransformerInputs

_FIELDS = ("input_ids", "attention_mask", "token_type_ids")
# Settings with which transformers would fetch or import code.
_UNSAFE_SETTINGS = ("auto_map", "implementation", "quantization", "kernels", "kernel_config", "custom_", "backbone")


def load_transformer(auto_class: str, inputs: TransformerInputs) -> tuple[nn.Module, list[str]]:
    """The network, and the names of the weights that the pretrained model did not have."""
    with using_transformers(inputs.pretrained or "in the archive") as transformers:
        factory = getattr(transformers, auto_class)
        options = {"config": transformers.AutoConfig.for_model(**_safe(inputs.architecture)), "dtype": torch.float32}
        if inputs.pretrained is None:
            return factory.from_config(**options, trust_remote_code=False), []
        require_safetensors(transformers, inputs.pretrained)
        network, report = factory.from_pretrained(
            **source_of(inputs.pretrained), use_safetensors=True, output_loading_info=True, **options
        )
    return network, sorted(report["missing_keys"])


def _safe(settings: Json) -> Json:
    if not isinstance(settings, dict):
        raise ArchiveError("the transformer's settings are not an object")
    return {
        key: _safe(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not key.startswith("_") and not any(word in key for word in _UNSAFE_SETTINGS)
    }


def transformer_arguments(batch: Tensors) -> dict[str, Tensor]:
    return {name: batch[name] for name in _FIELDS if name in batch}


@Embedder.register("transformer")
class TransformerEmbedder(Embedder):
    """The last states of the featurizer's transformer, which reads the question and the window together."""

    def __init__(self, inputs: TransformerInputs, trainable: bool = True) -> None:
        network, _ = load_transformer("AutoModel", inputs)
        super().__init__(output_dim=int(network.config.hidden_size))  # type: ignore[union-attr, arg-type]
        if hasattr(network, "pooler"):
            network.pooler = None  # type: ignore[assignment]
        self.network = network.requires_grad_(trainable)

    @override
    def forward(self, batch: Tensors) -> Embedded:
        states = in_compute_dtype(self.network(**transformer_arguments(batch)).last_hidden_state)
        places = (batch[side].unsqueeze(-1).expand(-1, -1, self.output_dim) for side in Embedded._fields)
        return Embedded(*(states.gather(1, each) for each in places))
