"""One vector for a whole question."""

import torch
from overrides import override
from torch import Tensor, nn

from mc_plugins.config import Registrable
from mc_plugins.nn.masking import masked_softmax


class Summarizer(nn.Module, Registrable):
    """Maps [batch, tokens, dim] to [batch, dim]."""

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        raise NotImplementedError


@Summarizer.register("final_states")
class FinalStates(Summarizer):
    """A bidirectional encoder's forward state at the last real token, and its backward state at the first."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.forward_dim = (input_dim + 1) // 2

    @override
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        last = x[torch.arange(x.shape[0], device=x.device), mask.sum(1) - 1]
        return torch.cat([last[:, : self.forward_dim], x[:, 0, self.forward_dim :]], dim=-1)


@Summarizer.register("weighted_mean")
class WeightedMean(Summarizer):
    """The mean of the states under learned weights."""

    def __init__(self, input_dim: int) -> None:
        super().__init__()
        self.score = nn.Linear(input_dim, 1, bias=False)

    @override
    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return (masked_softmax(self.score(x).squeeze(-1), mask).unsqueeze(1) @ x).squeeze(1)
