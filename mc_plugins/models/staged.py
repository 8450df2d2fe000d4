"""The shape that both papers' models share: embed, encode, interact, point."""

from overrides import override

from mc_plugins.config import Lazy, default_part
from mc_plugins.config.builder import class_of
from mc_plugins.models.model import Model
from mc_plugins.nn import Embedder, Query, Seq2SeqEncoder, SpanHead, SpanLogits, Summarizer
from mc_plugins.nn.embedders import Tensors
from mc_plugins.nn.encoder import Tied, second_half
from mc_plugins.nn.heads import no_query
from mc_plugins.nn.maps import collecting_maps


@Model.register("staged")
class StagedModel(Model):
    """Encodes the question, then the passage in its light, mixes the two, and points at the answer.

    `shared` names encoders that several places use with the same weights.
    """

    def __init__(
        self,
        embedder: Embedder,
        question_encoder: Lazy[Seq2SeqEncoder],
        passage_encoder: Lazy[Seq2SeqEncoder],
        interaction: Lazy[Seq2SeqEncoder],
        head: Lazy[SpanHead],
        summary: Lazy[Summarizer] = default_part("final_states"),
        shared: dict[str, Lazy[Seq2SeqEncoder]] | None = None,
    ) -> None:
        super().__init__()
        tied = Tied(shared or {})
        self.embedder = embedder
        self.question_encoder = question_encoder(input_dim=embedder.output_dim, tied=tied)
        query_dim = self.question_encoder.output_dim
        self.summary = summary(input_dim=query_dim)
        self.summary.follow(self.question_encoder.backward_features(second_half(embedder.output_dim)))
        self.passage_encoder = passage_encoder(input_dim=embedder.output_dim, query_dim=query_dim, tied=tied)
        self.interaction = interaction(input_dim=self.passage_encoder.output_dim, query_dim=query_dim, tied=tied)
        reads_question = class_of(SpanHead, head.spec, head.path).reads_question
        self.head = head(
            input_dim=self.interaction.output_dim, query_dim=query_dim if reads_question else None, tied=tied
        )

    @override
    def forward(self, batch: Tensors) -> SpanLogits:
        mask, question_mask = batch["passage_mask"], batch["question_mask"]
        passage, question = self.embedder(batch)
        with collecting_maps(None):
            question = self.question_encoder(question, question_mask, no_query(question, question_mask))
        query = Query(question, question_mask, self.summary(question, question_mask))
        passage = self.passage_encoder(passage, mask, query)
        passage = self.interaction(passage, mask, query)
        return self.head(passage, mask, query) if self.head.reads_question else self.head(passage, mask)
