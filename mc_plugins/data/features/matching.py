"""Features that say where a passage and its question use the same words."""

from typing import Any, NamedTuple, cast

import numpy as np

from mc_plugins.types import Array

_NEAR, _FAR = 4, 12


class Columns(NamedTuple):
    """The columns, in the order that trained weights expect. Each is [batch, tokens], or broadcasts to it.

    A "share" is the part of the question's words that is found somewhere. A word counts by its rarity, so that
    sharing `the` says little and sharing a name says much.
    """

    same_word: Array
    """The other side has the word as it is written."""
    same_lower_case: Array
    same_stem: Array
    same_pair: Array
    """The other side has the word's stem beside the same neighbour."""
    matched_rarity: Array
    rarity: Array
    passage_share: Array
    sentence_share: Array
    """In the passage, the share that the token's sentence has. In the question, that of the best sentence."""
    in_best_sentence: Array
    specificity: Array
    """One over the number of times that the passage has the question's word."""
    near_share: Array
    """The share within `_NEAR` tokens. It is zero in the question, as is the next."""
    far_share: Array


NUM_FEATURES = len(Columns._fields)


class Matches(NamedTuple):
    """Which tokens of the two sides are the same, [batch, question, passage] each, and each question token's share."""

    cased: Array
    lower: Array
    stem: Array
    share: Array

    def share_of(self, found: Array) -> Array:
        """[batch, passage], given which of the question's words are found at each of the passage's tokens."""
        return np.einsum("bjt,bj->bt", found, self.share).astype(np.float32)


def matches_of(passage: Array, question: Array, mask: Array, question_mask: Array) -> Matches:
    """From padded token records of the `words` featurizer."""
    real = mask[:, None, :] & question_mask[:, :, None]
    cased, lower, stem = (
        (np.ascontiguousarray(passage[key])[:, None, :] == question[key][:, :, None]) & real
        for key in ("key", "lower", "stem")
    )
    weight = question["rarity"] * question_mask
    # Summed in double precision, so that rounding does not depend on the padding.
    return Matches(cased, lower, stem, weight / np.maximum(weight.sum(1, keepdims=True, dtype=np.float64), 1e-6))


def match_features(
    passage: Array, question: Array, mask: Array, matches: Matches, sentence_ends: Array
) -> tuple[Array, Array]:
    """[batch, tokens, NUM_FEATURES] for each side."""
    share, share_of = matches.share, matches.share_of
    cased, lower, stem = cast(Any, matches[:3])
    pair = stem[:, :-1, :-1] & stem[:, 1:, 1:]
    paired = np.zeros_like(stem)
    paired[:, :-1, :-1] = pair
    paired[:, 1:, 1:] |= pair

    in_sentence = in_same_run(stem, sentence_ends)
    sentence_share = share_of(in_sentence)
    best_share = (sentence_share * mask).max(1, keepdims=True)
    best_sentence = (sentence_share >= best_share - 1e-5) & mask
    in_question, in_passage = stem.any(1), stem.any(2)
    specificity = in_passage / np.maximum(stem.sum(2), 1).astype(np.float32)
    zero = np.zeros((1, 1), np.float32)

    of_passage = Columns(
        same_word=cased.any(1),
        same_lower_case=lower.any(1),
        same_stem=in_question,
        same_pair=paired.any(1),
        matched_rarity=in_question * passage["rarity"],
        rarity=passage["rarity"],
        passage_share=(in_passage * share).sum(1, keepdims=True),
        sentence_share=sentence_share,
        in_best_sentence=best_sentence,
        specificity=(stem * specificity[:, :, None]).max(1),
        near_share=share_of(_within(stem, _NEAR)),
        far_share=share_of(_within(stem, _FAR)),
    )
    of_question = Columns(
        same_word=cased.any(2),
        same_lower_case=lower.any(2),
        same_stem=in_passage,
        same_pair=paired.any(2),
        matched_rarity=in_passage * question["rarity"],
        rarity=question["rarity"],
        passage_share=of_passage.passage_share,
        sentence_share=best_share,
        in_best_sentence=(in_sentence & best_sentence[:, None, :]).any(2),
        specificity=specificity,
        near_share=zero,
        far_share=zero,
    )
    return _stacked(of_passage), _stacked(of_question)


def _stacked(features: Columns) -> Array:
    return np.stack(np.broadcast_arrays(*features), axis=-1, dtype=np.float32)


def in_same_run(found: Array, ends: Array) -> Array:
    """Whether each question word occurs in the run, such as a sentence, of each passage token."""
    batch, words, tokens = found.shape
    starts = np.ones((batch, tokens), bool)
    starts[:, 1:] = ends[:, :-1]
    flat = found.transpose(1, 0, 2).reshape(words, -1)
    by_run = np.logical_or.reduceat(flat, np.flatnonzero(starts), axis=1)
    return np.take(by_run, starts.cumsum() - 1, axis=1).reshape(words, batch, tokens).transpose(1, 0, 2)


def _within(found: Array, distance: int) -> Array:
    near = found.copy()
    for shift in range(1, distance + 1):
        near[:, :, shift:] |= found[:, :, :-shift]
        near[:, :, :-shift] |= found[:, :, shift:]
    return near
