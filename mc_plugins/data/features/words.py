"""The featurizer of the recurrent models: words, their characters and their vectors."""

import functools
import hashlib
import itertools
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from overrides import override
from pydantic import NonNegativeInt, PositiveInt

from mc_plugins.config import default_part
from mc_plugins.data.features import layouts, matching
from mc_plugins.data.features.featurizer import Featurizer
from mc_plugins.data.features.padding import length_mask, pad_axis, padded_length, power_of_two, scatter
from mc_plugins.data.features.respelling import Respeller
from mc_plugins.data.features.vectors import VectorFile
from mc_plugins.data.features.vocabulary import NONE, UNKNOWN, Vocabulary
from mc_plugins.data.features.word_counts import WordCounts, count_words
from mc_plugins.data.text.spelling import NUM_SHAPES, SENTENCE_END, shape_of, stem_of, word_hash
from mc_plugins.data.text.tokenizers import Tokenizer
from mc_plugins.errors import DataError
from mc_plugins.types import Array, Batch, Encoded, Example, Json, Window, WordInputs

_MIN_WORD_PASSAGES = 5
_MIN_WORD_COUNT_IN_FINETUNING = 5
_VOCABULARY_FILE = "vocabulary.json"
_DISTINCT_WORDS_STEP = 64
_FEWEST_PADDED_WORDS = 1024
_LONGEST_CACHED_WORD = 100


@Featurizer.register("words")
class WordFeaturizer(Featurizer):
    """Word, character and shape ids. A batch lists each distinct word once, and its tokens point into that list.

    A word without a frozen vector gets a trained one if it is counted `min_word_count` times (null: never),
    and so do the `tuned_words` commonest words of all. A passage is counted once for each of its questions.
    A word or character that is in fewer than `min_word_passages` distinct passages leaves no trace in the model,
    so that it keeps no password or account number. With 1, every word counts.

    With `layout`, a token knows its place in paragraphs, headings, lists, forms and tables, and a long text is cut
    between paragraphs. With `mend_typos`, a question's unknown word is read as a word that is one slip away.
    """

    feeds_small_models = True
    can_export = True

    def __init__(
        self,
        tokenizer: Tokenizer = default_part("regex"),
        vectors: VectorFile | None = None,
        min_word_count: PositiveInt | None = 11,
        tuned_words: NonNegativeInt = 0,
        min_character_count: PositiveInt = 51,
        max_word_length: PositiveInt = 16,
        match_features: bool = False,
        window_tokens: PositiveInt = 400,
        overlap_tokens: NonNegativeInt = 100,
        max_question_tokens: PositiveInt = 64,
        min_word_passages: PositiveInt = _MIN_WORD_PASSAGES,
        layout: bool = False,
        mend_typos: bool = False,
    ) -> None:
        super().__init__(window_tokens, overlap_tokens, max_question_tokens)
        self.tokenizer = tokenizer
        self._vector_file = vectors
        self.vocabulary = Vocabulary()
        self._min_word_count = min_word_count
        self._min_word_passages = min_word_passages
        self._tuned_words = tuned_words
        self._min_character_count = min_character_count
        self._max_word_length = max_word_length
        self._match_features = match_features
        self._layout = layout
        self._mend_typos = mend_typos
        self._table: Array | None = None
        self._tokenized: dict[str, Array] = {}
        # A token is one packed record, so that encoding a text is a join of cached bytes.
        fields: list[Any] = [("key", "<u8"), *((name, "<u4") for name in ("vector", "word", "shape", "lower", "stem"))]
        fields += [("rarity", "<f4"), ("characters", "<u2", (max_word_length,))]
        self._record = np.dtype([*fields, *(layouts.LAYOUT_FIELDS if layout else [])])
        self._pack = struct.Struct(f"<8s5If{max_word_length}H{self._record.itemsize - np.dtype(fields).itemsize}x").pack
        self._cached_record = functools.lru_cache(maxsize=100_000)(self._record_of)
        self._respeller = Respeller(self.vocabulary)

    @override
    def source_files(self) -> dict[str, str]:
        return {"vectors": self._vector_file.path} if self._vector_file else {}

    @override
    def finetuning_overrides(self) -> Json:
        # However the model counted its own words, the user's may be private.
        changes = {"min_word_passages": _MIN_WORD_PASSAGES}
        if self._min_word_count:
            changes["min_word_count"] = min(self._min_word_count, _MIN_WORD_COUNT_IN_FINETUNING)
        return changes

    @override
    def inputs_before_fit(self) -> WordInputs:
        """A word model's widths do not depend on its vocabulary, so an empty one will do."""
        return self.inputs()

    @override
    def fit(self, examples: Sequence[Example]) -> None:
        counts = self._count(examples)
        if self._vector_file:
            words, self._table = self._vector_file.read(wanted=counts.words.keys() | counts.passages_with_word.keys())
            self.vocabulary.set_vectors(words)
            if not any(word.isalpha() and self.vocabulary.vector_id(word) for word in counts.all_words):
                raise DataError(
                    f"{self._vector_file.path} covers 0 of the data's {len(counts.all_words):,} words; "
                    "is it for another language?"
                )
        if self._match_features or self._layout:
            self.vocabulary.set_rarity(counts.passages_with_word, counts.passages)
        self._add(counts, self._tuned_words)

    @override
    def extend(self, examples: Sequence[Example]) -> None:
        self._add(self._count(examples), tuned_words=0)

    def _count(self, examples: Sequence[Example]) -> WordCounts:
        def words_of(text: str) -> list[str]:
            self._tokenized[text] = offsets = self._tokenize(text)
            return [text[start:end] for start, end in offsets.tolist()]

        return count_words(examples, words_of, self._min_word_passages)

    def _add(self, counts: WordCounts, tuned_words: int) -> None:
        self.vocabulary.add_words(counts.words, self._min_word_count, tuned_words)
        self.vocabulary.add_characters(counts.characters, self._min_character_count)
        self._forget_words()

    def _forget_words(self) -> None:
        self._cached_record.cache_clear()
        self._respeller = Respeller(self.vocabulary)

    @override
    def files(self) -> dict[str, bytes]:
        return {_VOCABULARY_FILE: self.vocabulary.to_bytes()}

    @override
    def restore(self, files: Mapping[str, bytes]) -> None:
        self.vocabulary = Vocabulary.from_bytes(files[_VOCABULARY_FILE])
        self._forget_words()

    @override
    def inputs(self) -> WordInputs:
        shape = (len(self.vocabulary.vectors) + 1, self._vector_file.dim if self._vector_file else 0)
        return WordInputs(
            window_tokens=padded_length(self.window_tokens),
            num_words=self.vocabulary.num_words,
            num_characters=self.vocabulary.num_characters,
            num_shapes=NUM_SHAPES,
            num_match_features=matching.NUM_FEATURES if self._match_features else 0,
            num_layout_features=layouts.NUM_FEATURES if self._layout else 0,
            max_word_length=self._max_word_length,
            # A restored model's vectors come with its weights.
            vectors=np.zeros(shape, np.float32) if self._table is None else self._table,
        )

    @override
    def encode(self, text: str) -> Encoded:
        offsets = self._tokenized.pop(text, None)  # Counting has tokenized the training texts already.
        if offsets is None:
            offsets = self._tokenize(text)
        record, longest = self._cached_record, _LONGEST_CACHED_WORD
        records = [record(text[start:end][:longest]) for start, end in zip(*offsets.T.tolist(), strict=True)]
        tokens = np.frombuffer(bytearray().join(records), self._record)
        if self._layout:
            layouts.mark_layout(text, tokens, offsets)
        return Encoded(tokens, offsets)

    @override
    def encode_question(self, text: str, passage: Encoded) -> Encoded:
        question = self.encode(text)
        if self._mend_typos:
            self._respeller.mend(text, question, passage.ids, self._cached_record)
        return question

    @override
    def sections(self, passage: Encoded) -> Iterable[tuple[int, int]]:
        """A section is about as long as the paragraphs that a model learns from."""
        if not self._layout or len(passage.ids) <= self.window_tokens:
            return super().sections(passage)
        return layouts.sections(passage.ids, self.window_tokens // 2)

    def _tokenize(self, text: str) -> Array:
        return np.fromiter(itertools.chain.from_iterable(self.tokenizer.spans(text)), np.int32).reshape(-1, 2)

    def _record_of(self, word: str) -> bytes:
        vocabulary, lower = self.vocabulary, word.lower()
        characters = [vocabulary.characters.get(character, UNKNOWN) for character in word[: self._max_word_length]]
        return self._pack(
            hashlib.blake2b(word.encode(), digest_size=8).digest(),
            vocabulary.vector_id(word),
            vocabulary.word_id(word),
            shape_of(word),
            word_hash(lower),
            word_hash(stem_of(word)),
            vocabulary.rarity.get(lower, 1.0),
            *characters,
            *[NONE] * (self._max_word_length - len(characters)),
        )

    @override
    def collate(self, windows: Sequence[Window]) -> Batch:
        mask = length_mask([len(window) for window in windows])
        question_mask = length_mask([len(window.question) for window in windows], step=4)
        texts = [window.ids for window in windows] + [window.question for window in windows]
        tokens = np.frombuffer(b"".join(text.tobytes() for text in texts), self._record)
        _, firsts, index = np.unique(tokens["key"], return_index=True, return_inverse=True)
        distinct = np.take(tokens, np.resize(firsts, padded_length(len(firsts), _DISTINCT_WORDS_STEP)))
        split = int(mask.sum())
        batch = {
            "vector_ids": distinct["vector"].astype(np.int64),
            "word_ids": distinct["word"].astype(np.int64),
            "shape_ids": distinct["shape"].astype(np.int64),
            "character_ids": distinct["characters"].astype(np.int64),
            "passage": scatter(index[:split], mask),
            "question": scatter(index[split:], question_mask),
            "passage_mask": mask,
            "question_mask": question_mask,
        }
        if self._match_features or self._layout:
            places = np.arange(len(tokens))
            passage = np.take(tokens, scatter(places[:split], mask))
            question = np.take(tokens, scatter(places[split:], question_mask))
            batch |= self._features(passage, question, batch)
        return batch

    def _features(self, passage: Array, question: Array, batch: Batch) -> Batch:
        mask, features = batch["passage_mask"], {}
        matches = matching.matches_of(passage, question, mask, batch["question_mask"])
        sentence_ends = passage["shape"] == SENTENCE_END
        if self._layout:
            sentence_ends |= passage["after"] >= layouts.Break.LINE
            features["passage_layout"] = layouts.layout_features(passage, question, matches)
        if self._match_features:
            sides = matching.match_features(passage, question, mask, matches, sentence_ends)
            features["passage_features"], features["question_features"] = sides
        return features

    @override
    def padded(self, batch: Batch) -> Batch:
        words = power_of_two(max(len(batch["word_ids"]), _FEWEST_PADDED_WORDS))
        tables = {name: pad_axis(x, 0, words) for name, x in batch.items() if name.endswith("_ids")}
        return super().padded(batch) | tables
