"""From ids to vectors."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import torch
from overrides import override
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from mc_plugins.config import Rate, Registrable
from mc_plugins.errors import ConfigError
from mc_plugins.nn.dropout import dropout
from mc_plugins.nn.encoder import require_same_width
from mc_plugins.nn.feedforward import glorot_linear
from mc_plugins.nn.maps import offer_map
from mc_plugins.nn.masking import in_compute_dtype, masked_softmax
from mc_plugins.types import WordInputs

type Tensors = Mapping[str, Tensor]


class Embedded(NamedTuple):
    passage: Tensor  # [batch, tokens, output_dim]
    question: Tensor  # [batch, question, output_dim]


class Embedder(nn.Module, Registrable):
    """Embeds both sides of a batch. A constructor that names `inputs` is told what the featurizer gives."""

    list_type = "concat"

    def __init__(self, output_dim: int) -> None:
        super().__init__()
        self.output_dim = output_dim

    def forward(self, batch: Tensors) -> Embedded:
        raise NotImplementedError


@Embedder.register("concat")
class ConcatEmbedder(Embedder):
    """Joins several embeddings. A list in a config means this."""

    def __init__(self, parts: list[Embedder]) -> None:
        if not parts:
            raise ConfigError("give at least one embedder")
        super().__init__(output_dim=sum(part.output_dim for part in parts))
        self.parts = nn.ModuleList(parts)

    @override
    def forward(self, batch: Tensors) -> Embedded:
        passages, questions = zip(*(part(batch) for part in self.parts), strict=True)
        return Embedded(torch.cat(passages, dim=-1), torch.cat(questions, dim=-1))


@Embedder.register("aligned_question", yields=True)
class AlignedQuestion(Embedder):
    """DrQA's soft match: each passage token is joined with the question's vectors under attention.

    The score of two tokens is relu(W p) · relu(W q). The question's tokens are joined with zeros.
    """

    def __init__(self, embedder: Embedder, dropout: Rate = 0.0) -> None:
        super().__init__(output_dim=2 * embedder.output_dim)
        self.embedder = embedder
        self.projection = glorot_linear(embedder.output_dim, embedder.output_dim)
        self.rate = dropout

    @override
    def forward(self, batch: Tensors) -> Embedded:
        passage, question = (dropout(side, self.rate, self.training) for side in self.embedder(batch))
        scores = torch.relu(self.projection(passage)) @ torch.relu(self.projection(question)).transpose(1, 2)
        weights = masked_softmax(scores, batch["question_mask"].unsqueeze(1))
        offer_map("attention", lambda: weights)
        return Embedded(
            torch.cat([passage, weights @ question], dim=-1), torch.cat([question, torch.zeros_like(question)], dim=-1)
        )


class PerWordEmbedder(Embedder):
    """Embeds each of a batch's distinct words once, and hands the result to its tokens."""

    def embed_words(self, batch: Tensors) -> Tensor:
        """[distinct words, output_dim]."""
        raise NotImplementedError

    @override
    def forward(self, batch: Tensors) -> Embedded:
        # Looked up in fp32, because the gradient of a common word is a sum over hundreds of tokens.
        words = self.embed_words(batch).float()
        return Embedded(*(in_compute_dtype(functional.embedding(batch[side], words)) for side in Embedded._fields))


@Embedder.register("words")
class WordEmbedder(PerWordEmbedder):
    """A word's frozen vector plus its trained one, of those that it has.

    Words with neither share a trained vector or, with `unknown: 'zero'`, are zero. `dim` is needed only
    when the featurizer has no vector file.
    """

    vectors: Tensor

    def __init__(
        self, inputs: WordInputs, dim: PositiveInt | None = None, unknown: Literal["trained", "zero"] = "trained"
    ) -> None:
        file_dim = inputs.vectors.shape[1]
        if dim and file_dim:
            require_same_width(embedding=dim, vector_file=file_dim)
        if not (dim or file_dim):
            raise ConfigError("without featurizer.vectors, give this embedder a 'dim'")
        super().__init__(output_dim=dim or file_dim)
        self.register_buffer(
            "vectors", torch.from_numpy(inputs.vectors) if file_dim else torch.zeros(1, self.output_dim)
        )
        self.first_trained = 1 if unknown == "trained" else 2
        self.trained: nn.Parameter | None = None
        if inputs.num_words > self.first_trained:
            self.trained = nn.Parameter(torch.randn(inputs.num_words, self.output_dim) * 0.1)

    @override
    def embed_words(self, batch: Tensors) -> Tensor:
        frozen, ids = functional.embedding(batch["vector_ids"], self.vectors), batch["word_ids"]
        if self.trained is None:
            return frozen
        return frozen + functional.embedding(ids, self.trained) * (ids >= self.first_trained).unsqueeze(1)


@Embedder.register("character_cnn")
class CharacterCnn(PerWordEmbedder):
    """A convolution over a word's characters, a ReLU and a maximum. Every word is padded to the same length."""

    def __init__(
        self,
        inputs: WordInputs,
        character_dim: PositiveInt = 8,
        num_filters: PositiveInt = 100,
        width: PositiveInt = 5,
        dropout: Rate = 0.0,
    ) -> None:
        if width > inputs.max_word_length:
            raise ConfigError(f"width is {width}, but featurizer.max_word_length is {inputs.max_word_length}")
        super().__init__(output_dim=num_filters)
        self.characters = nn.Parameter(torch.randn(inputs.num_characters, character_dim) * character_dim**-0.5)
        self.filters = glorot_linear(width * character_dim, num_filters)
        self.width = width
        self.places = inputs.max_word_length - width + 1
        self.rate = dropout

    @override
    def embed_words(self, batch: Tensors) -> Tensor:
        characters = in_compute_dtype(functional.embedding(batch["character_ids"], self.characters))
        characters = dropout(characters.flatten(1), self.rate, self.training).view_as(characters)
        patches = torch.cat([characters[:, shift : shift + self.places] for shift in range(self.width)], dim=-1)
        return torch.relu(self.filters(patches).float().amax(1))


@Embedder.register("word_shapes")
class WordShapes(PerWordEmbedder):
    """A trained vector for each form of word: capitals, years, other numbers, signs."""

    def __init__(self, inputs: WordInputs, dim: PositiveInt = 8) -> None:
        super().__init__(output_dim=dim)
        self.shapes = nn.Parameter(torch.randn(inputs.num_shapes, dim))

    @override
    def embed_words(self, batch: Tensors) -> Tensor:
        return functional.embedding(batch["shape_ids"], self.shapes)


@Embedder.register("match_features")
class MatchFeatures(Embedder):
    """Whether each word, its neighbours and its sentence occur on the other side, times `scale`."""

    def __init__(self, inputs: WordInputs, scale: float = 1.0) -> None:
        if not inputs.num_match_features:
            raise ConfigError("this embedder needs featurizer.match_features to be true")
        super().__init__(output_dim=inputs.num_match_features)
        self.scale = scale

    @override
    def forward(self, batch: Tensors) -> Embedded:
        return Embedded(*(in_compute_dtype(batch[f"{side}_features"] * self.scale) for side in Embedded._fields))


@Embedder.register("layout", yields=True)
class Layout(Embedder):
    """Each passage token's place in lines, lists and tables, and whether the question names it, times `scale`."""

    def __init__(self, inputs: WordInputs, scale: float = 1.0) -> None:
        if not inputs.num_layout_features:
            raise ConfigError("this embedder needs featurizer.layout to be true")
        super().__init__(output_dim=inputs.num_layout_features)
        self.scale = scale

    @override
    def forward(self, batch: Tensors) -> Embedded:
        passage = in_compute_dtype(batch["passage_layout"] * self.scale)
        nothing = torch.zeros_like(batch["question_mask"], dtype=passage.dtype).unsqueeze(-1)
        return Embedded(passage, nothing.expand(-1, -1, self.output_dim))
