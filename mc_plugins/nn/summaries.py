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

    def follow(self, backward_features: list[bool]) -> None:
        """Is told which features of its input have read the question from its end."""


@Summarizer.register("final_states")
class FinalStates(Summarizer):
    """The encoder's forward states at the last real token, and its backward states, if it has any, at the first.

    Without `follow_encoder`, the second half of the features is taken to be backward states, whatever the encoder is.
    """

    backward: Tensor

    def __init__(self, input_dim: int, follow_encoder: bool = True) -> None:
        super().__init__()
        self._follows_encoder = follow_encoder
        self.register_buffer("backward", torch.tensor(second_half(input_dim)), persistent=False)

    @override
    def follow(self, backward_features: list[bool]) -> None:
        if self._follows_encoder:
            self.backward = torch.tensor(backward_features)

    @override
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        last = x[torch.arange(x.shape[0], device=x.device), mask.sum(1) - 1]
        return torch.where(self.backward, x[:, 0], last)


@Summarizer.register("weighted_mean")
class WeightedMean(Summarizer):
    """The mean of the states under learned weights."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.score = nn.Linear(input_dim, 1, bias=False)

    @override
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return (masked_softmax(self.score(x).squeeze(-1), mask).unsqueeze(1) @ x).squeeze(1)
