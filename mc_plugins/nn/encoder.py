"""The contract of an encoder, and the ways to put encoders together."""

from collections.abc import Mapping
from typing import NamedTuple, cast

import torch
from overrides import override
from torch import Tensor, nn

from mc_plugins.config import Lazy, Registrable
from mc_plugins.errors import ConfigError, near_miss


class Query(NamedTuple):
    """The encoded question. While the question itself is being encoded, its tensors have no width."""

    states: Tensor  # [batch, question, query_dim]
    mask: Tensor  # [batch, question]
    summary: Tensor  # [batch, query_dim]


class Seq2SeqEncoder(nn.Module, Registrable):
    """Maps [batch, tokens, input_dim] to [batch, tokens, output_dim], and may look at the question.

    A constructor that names `input_dim` or `query_dim` is given them by the builder.
    """

    list_type = "chain"

    def __init__(self, output_dim: int) -> None:
        super().__init__()
        self.output_dim = output_dim

    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        raise NotImplementedError

    def backward_features(self, of_input: list[bool]) -> list[bool]:
        """Which features of the output have read the text from its end, given which of the input have."""
        if len(of_input) == self.output_dim:
            return of_input
        return second_half(self.output_dim) if any(of_input) else [False] * self.output_dim


def second_half(width: int) -> list[bool]:
    return [index >= (width + 1) // 2 for index in range(width)]


def question_width(query_dim: int | None) -> int:
    """For a part that needs the question only with some of its settings."""
    if query_dim is None:
        raise ConfigError("the question is not encoded yet at this place; attend with over: 'self'")
    return query_dim


def require_same_width(**widths: int) -> None:
    if len(set(widths.values())) > 1:
        described = " but ".join(f"the {name.replace('_', ' ')} is {width} wide" for name, width in widths.items())
        raise ConfigError(f"widths must agree here: {described}")


@Seq2SeqEncoder.register("chain")
class Chain(Seq2SeqEncoder):
    """Runs its parts one after another. A list in a config means this."""

    def __init__(self, input_dim: int, parts: list[Lazy[Seq2SeqEncoder]]) -> None:
        super().__init__(output_dim=input_dim)
        self.parts = nn.ModuleList()
        for part in parts:
            self.parts.append(encoder := part(input_dim=self.output_dim))
            self.output_dim = encoder.output_dim

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        for part in self.parts:
            x = part(x, mask, query)
        return x

    @override
    def backward_features(self, of_input: list[bool]) -> list[bool]:
        for part in self.parts:
            of_input = cast(Seq2SeqEncoder, part).backward_features(of_input)
        return of_input


@Seq2SeqEncoder.register("concat_layers", yields=True)
class ConcatLayers(Seq2SeqEncoder):
    """Runs its layers one after another, and joins the outputs of all of them."""

    def __init__(self, input_dim: int, layers: list[Lazy[Seq2SeqEncoder]]) -> None:
        if not layers:
            raise ConfigError("give at least one layer")
        chain = Chain(input_dim, layers)
        super().__init__(output_dim=sum(cast(Seq2SeqEncoder, layer).output_dim for layer in chain.parts))
        self.layers = chain.parts

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        outputs = []
        for layer in self.layers:
            x = layer(x, mask, query)
            outputs.append(x)
        return torch.cat(outputs, dim=-1)

    @override
    def backward_features(self, of_input: list[bool]) -> list[bool]:
        joined = []
        for layer in self.layers:
            of_input = cast(Seq2SeqEncoder, layer).backward_features(of_input)
            joined += of_input
        return joined


@Seq2SeqEncoder.register("concat")
class Concat(Seq2SeqEncoder):
    """Runs its branches side by side on the same input, and joins their outputs."""

    def __init__(self, branches: list[Seq2SeqEncoder]) -> None:
        if not branches:
            raise ConfigError("give at least one branch")
        super().__init__(output_dim=sum(branch.output_dim for branch in branches))
        self.branches = nn.ModuleList(branches)

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return torch.cat([branch(x, mask, query) for branch in self.branches], dim=-1)

    @override
    def backward_features(self, of_input: list[bool]) -> list[bool]:
        return [each for branch in self.branches for each in cast(Seq2SeqEncoder, branch).backward_features(of_input)]


@Seq2SeqEncoder.register("residual")
class Residual(Seq2SeqEncoder):
    """x + encoder(LayerNorm(x))."""

    def __init__(self, input_dim: int, encoder: Seq2SeqEncoder) -> None:
        require_same_width(input=input_dim, output_of_the_encoder=encoder.output_dim)
        super().__init__(output_dim=input_dim)
        self.norm = nn.LayerNorm(input_dim)
        self.encoder = encoder

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return x + self.encoder(self.norm(x), mask, query)

    @override
    def backward_features(self, of_input: list[bool]) -> list[bool]:
        return self.encoder.backward_features(of_input)


class Tied:
    """A model's shared encoders by name. Each is built where it is first used."""

    def __init__(self, specs: Mapping[str, Lazy[Seq2SeqEncoder]]) -> None:
        self._specs = specs
        self._built: dict[str, tuple[int, Seq2SeqEncoder] | None] = {}

    def get(self, name: str, input_dim: int) -> Seq2SeqEncoder:
        if name not in self._specs:
            raise ConfigError(f"model.shared has no '{name}'{near_miss(name, self._specs)}")
        if name not in self._built:
            self._built[name] = None
            self._built[name] = input_dim, self._specs[name](input_dim=input_dim, tied=self)
        if (built := self._built[name]) is None:
            raise ConfigError(f"the shared encoder '{name}' contains itself")
        require_same_width(input_here=input_dim, **{f"input_at_the_first_use_of_'{name}'": built[0]})
        return built[1]


@Seq2SeqEncoder.register("shared")
class Shared(Seq2SeqEncoder):
    """The encoder `model.shared[name]`, with the same weights wherever it is named."""

    def __init__(self, input_dim: int, tied: Tied, name: str) -> None:
        encoder = tied.get(name, input_dim)
        super().__init__(output_dim=encoder.output_dim)
        self.encoder = encoder

    @override
    def forward(self, x: Tensor, mask: Tensor, query: Query) -> Tensor:
        return self.encoder(x, mask, query)

    @override
    def backward_features(self, of_input: list[bool]) -> list[bool]:
        return self.encoder.backward_features(of_input)
