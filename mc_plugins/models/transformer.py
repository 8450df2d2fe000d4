"""An extractive model of the transformers library, whole."""

from overrides import override

from mc_plugins.models.model import Model
from mc_plugins.nn import SpanLogits
from mc_plugins.nn.embedders import Tensors
from mc_plugins.nn.transformer import load_transformer, transformer_arguments
from mc_plugins.types import TransformerInputs


@Model.register("transformer")
class TransformerModel(Model):
    """The featurizer's transformer with a question-answering head, which is new if it came with none."""

    def __init__(self, inputs: TransformerInputs) -> None:
        super().__init__()
        self.network, self.untrained_weights = load_transformer("AutoModelForQuestionAnswering", inputs)

    @override
    def forward(self, batch: Tensors) -> SpanLogits:
        output = self.network(**transformer_arguments(batch))
        # These models point at a special token for no answer, so scores are taken relative to it.
        sides = (output.start_logits.float(), output.end_logits.float())
        return SpanLogits(
            *(logits.gather(1, batch["passage"]) - logits.gather(1, batch["no_answer"]) for logits in sides)
        )
