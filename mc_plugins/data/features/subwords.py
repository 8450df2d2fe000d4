"""The featurizer of transformer models: a hub tokenizer's pieces, with the question and window side by side."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from overrides import override
from pydantic import NonNegativeInt, PositiveInt

from mc_plugins.data.features.featurizer import Featurizer
from mc_plugins.data.features.padding import coarse_length, length_mask, pad_axis, scatter
from mc_plugins.errors import ConfigError, import_extra
from mc_plugins.sources.hub import source_of, using_transformers
from mc_plugins.types import Batch, Encoded, Example, Json, TransformerInputs, Window

_TOKENIZER_FILE, _SETTINGS_FILE = "tokenizer.json", "transformer.json"
_QUESTION, _PASSAGE = 0, 1
_UNLIMITED = 1 << 30
# These number their positions from just past the padding's id.
_ROBERTA_FAMILIES = ("roberta", "camembert", "longformer", "mpnet", "data2vec", "xmod", "ibert", "luke", "markuplm")


@Featurizer.register("transformer")
class SubwordFeaturizer(Featurizer):
    """The pieces of `model_name`: a folder, or a hub name with an optional `@REVISION`.

    `window_tokens` counts the passage's pieces alone.
    """

    can_export = True
    prefers_int8 = True

    def __init__(
        self,
        model_name: str,
        window_tokens: PositiveInt = 384,
        overlap_tokens: NonNegativeInt = 128,
        max_question_tokens: PositiveInt = 64,
    ) -> None:
        super().__init__(window_tokens, overlap_tokens, max_question_tokens)
        self._model_name = model_name
        self._pretrained: str | None = None
        self._tokenizer: Any = None
        self._settings: Json = {}
        self._layout: list[tuple[int | None, int, int]] = []

    @override
    def fit(self, examples: Sequence[Example]) -> None:
        with using_transformers(self._model_name) as transformers:
            architecture = transformers.AutoConfig.from_pretrained(**source_of(self._model_name))
            tokenizer = transformers.AutoTokenizer.from_pretrained(**source_of(self._model_name))
        if not tokenizer.is_fast:
            raise ConfigError(f"{self._model_name}: its tokenizer gives no character offsets")
        settings = {
            "architecture": json.loads(architecture.to_json_string(use_diff=False)) | {"_name_or_path": ""},
            "pad_id": tokenizer.pad_token_id or 0,
            "no_answer_id": tokenizer.cls_token_id,
            "passage_first": tokenizer.padding_side == "left",  # As transformers' own training and pipeline had it.
            "token_types": _has_token_types(architecture, tokenizer),
            "positions": min(tokenizer.model_max_length, _positions(architecture)),
        }
        saved = {_TOKENIZER_FILE: tokenizer.backend_tokenizer.to_str(), _SETTINGS_FILE: json.dumps(settings)}
        self.restore({name: text.encode() for name, text in saved.items()})
        self._pretrained = self._model_name

    @override
    def files(self) -> dict[str, bytes]:
        return {_TOKENIZER_FILE: self._tokenizer.to_str().encode(), _SETTINGS_FILE: json.dumps(self._settings).encode()}

    @override
    def restore(self, files: Mapping[str, bytes]) -> None:
        self._settings = json.loads(files[_SETTINGS_FILE])
        self._tokenizer = import_extra("tokenizers", "transformers").Tokenizer.from_buffer(files[_TOKENIZER_FILE])
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # `[SEP]` in a passage is text, not a separator.
        # A sample pair shows where this model puts its special tokens: (side or None, id, type) in order.
        sample = self._tokenizer.encode("a", "b")
        self._layout = []
        for side, piece, kind in zip(sample.sequence_ids, sample.ids, sample.type_ids, strict=True):
            if side is not None and self._settings["passage_first"]:
                side = 1 - side
            if side is None or not self._layout or self._layout[-1][0] != side:
                self._layout.append((side, piece, kind))
        self.special_tokens = sum(side is None for side, _, _ in self._layout)
        self._check_positions()

    @override
    def resized(self, window_tokens: int, overlap_tokens: int, max_question_tokens: int) -> Self:
        other = super().resized(window_tokens, overlap_tokens, max_question_tokens)
        other._check_positions()
        return other

    @property
    @override
    def has_no_answer_token(self) -> bool:
        return any(side is None and piece == self._settings["no_answer_id"] for side, piece, _ in self._layout)

    def _check_positions(self) -> None:
        longest = self._longest_input
        if longest > self._settings["positions"]:
            raise ConfigError(
                f"featurizer: a window and its question take up to {longest} positions, but {self._model_name} has "
                f"{self._settings['positions']}; lower featurizer.window_tokens"
            )

    @override
    def inputs(self) -> TransformerInputs:
        return TransformerInputs(self.window_tokens, self._settings["architecture"], self._pretrained)

    @override
    def encode(self, text: str) -> Encoded:
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        offsets = np.array(encoding.offsets, np.int32).reshape(-1, 2)
        for index, (start, end) in enumerate(encoding.offsets):
            if text[start:end][:1].isspace():  # Some tokenizers count the space before a word as part of it.
                offsets[index, 0] = end - len(text[start:end].lstrip())
        return Encoded(np.array(encoding.ids, np.int32), offsets)

    @override
    def collate(self, windows: Sequence[Window]) -> Batch:
        ids: list[int] = []
        kinds: list[int] = []
        lengths = []
        starts = np.zeros((2, len(windows), 1), np.int64)
        no_answer = np.zeros((len(windows), 1), np.int64)
        for row, window in enumerate(windows):
            began = len(ids)
            for side, special, kind in self._layout:
                pieces = [special]
                if side is not None:
                    starts[side, row] = len(ids) - began
                    pieces = (window.question if side == _QUESTION else window.ids).tolist()
                elif special == self._settings["no_answer_id"]:
                    no_answer[row] = len(ids) - began
                ids += pieces
                kinds += [kind] * len(pieces)
            lengths.append(len(ids) - began)
        attended = length_mask(lengths, step=1)
        mask = length_mask([len(window) for window in windows], step=1)
        question_mask = length_mask([len(window.question) for window in windows], step=1)
        batch = {
            "input_ids": scatter(np.array(ids, np.int64), attended, self._settings["pad_id"]),
            "attention_mask": attended.astype(np.int64),
            "passage": (starts[_PASSAGE] + np.arange(mask.shape[1])) * mask,
            "question": (starts[_QUESTION] + np.arange(question_mask.shape[1])) * question_mask,
            "no_answer": no_answer,
            "passage_mask": mask,
            "question_mask": question_mask,
        }
        if self._settings["token_types"]:
            batch["token_type_ids"] = scatter(np.array(kinds, np.int64), attended)
        return batch

    @override
    def padded(self, batch: Batch) -> Batch:
        length = coarse_length(batch["input_ids"].shape[1], self._longest_input)
        fills = {"input_ids": self._settings["pad_id"], "attention_mask": 0, "token_type_ids": 0}
        pieces = {name: pad_axis(batch[name], 1, length, fill) for name, fill in fills.items() if name in batch}
        return super().padded(batch) | pieces

    @property
    def _longest_input(self) -> int:
        return self.window_tokens + self.max_question_tokens + self.special_tokens


def _positions(architecture: Any) -> int:
    """The longest input that the network takes. One with relative positions gives no number, or -1."""
    positions = getattr(architecture, "max_position_embeddings", None) or -1
    if positions < 0:
        return _UNLIMITED
    is_offset = any(family in architecture.model_type for family in _ROBERTA_FAMILIES)
    return positions - architecture.pad_token_id - 1 if is_offset else positions


def _has_token_types(architecture: Any, tokenizer: Any) -> bool:
    """transformers 5 leaves them out of some tokenizers' inputs, although their networks were trained with them."""
    if "token_type_ids" in tokenizer.model_input_names:
        return True
    return getattr(architecture, "type_vocab_size", 0) > 1 or architecture.model_type == "xlnet"
