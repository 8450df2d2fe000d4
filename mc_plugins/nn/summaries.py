"""One vector for a whole question."""

import torch
from overrides import override
from torch import Tensor, nn

from mc_plugins.config import Registrable
from mc_plugins.nn.encoder import second_half
from mc_plugins.nn.masking import masked_softmax


class Summarizer(nn.Module, Registrable):
    """Maps [batch, tokens, dim] to [batch, dim]."""

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError


@Summarizer.register("final_states")
class FinalStates(Summarizer):
    """The encoder's forward states at the last real token, and its backward states, if it has any, at the first."""

    backward: Tensor

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.register_buffer("backward", torch.tensor(second_half(input_dim)), persistent=False)

    def follow(self, backward_features: list[bool]) -> None:
        """Takes the layout of an encoder. An unusual one is saved with the weights, which were trained on it."""
        if backward_features != self.backward.tolist():
            self.register_buffer("backward", torch.tensor(backward_features))

    @override
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        last = x[torch.arange(x.shape[0], device=x.device), mask.sum(1) - 1]
        return torch.where(self.backward, x[:, 0], last)


def usual_layouts(model: nn.Module) -> dict[str, Tensor]:
    """What weights that were saved without a summary's layout were trained on, by the name of that tensor."""
    parts = {name: part for name, part in model.named_modules() if isinstance(part, FinalStates)}
    return {f"{name}.backward": torch.tensor(second_half(len(part.backward))) for name, part in parts.items()}


@Summarizer.register("weighted_mean")
class WeightedMean(Summarizer):
    """The mean of the states under learned weights."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.score = nn.Linear(input_dim, 1, bias=False)

    @override
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return (masked_softmax(self.score(x).squeeze(-1), mask).unsqueeze(1) @ x).squeeze(1)
