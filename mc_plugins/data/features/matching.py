"""Features that say where a passage and its question use the same words."""

import numpy as np

from mc_plugins.data.text.spelling import SENTENCE_END
from mc_plugins.types import Array

NUM_FEATURES = 12
_NEAR, _FAR = 4, 12


def match_features(passage: Array, question: Array, mask: Array, question_mask: Array) -> tuple[Array, Array]:
    """[batch, tokens, NUM_FEATURES] for each side, from padded token records of the `words` featurizer.

    A word counts by its rarity, so that sharing `the` says little and sharing a name says much.
    """
    real = mask[:, None, :] & question_mask[:, :, None]  # [batch, question, passage]
    cased, lower, stem = (
        (np.ascontiguousarray(passage[key])[:, None, :] == question[key][:, :, None]) & real
        for key in ("key", "lower", "stem")
    )
    pair = stem[:, :-1, :-1] & stem[:, 1:, 1:]
    paired = np.zeros_like(stem)
    paired[:, :-1, :-1] = pair
    paired[:, 1:, 1:] |= pair

    weight = question["rarity"] * question_mask
    # Summed in double precision, so that rounding does not depend on the padding.
    share = weight / np.maximum(weight.sum(1, keepdims=True, dtype=np.float64), 1e-6)
    in_sentence = _in_same_sentence(stem, passage["shape"] == SENTENCE_END)

    def weighed(found: Array) -> Array:
        return np.einsum("bjt,bj->bt", found, share).astype(np.float32)

    sentence_share = weighed(in_sentence)
    best_share = (sentence_share * mask).max(1, keepdims=True)
    found = stem.any(2)
    passage_share = (found * share).sum(1, keepdims=True)
    best_sentence = (sentence_share >= best_share - 1e-5) & mask

    def columns(side: Array, axis: int, *rest: Array) -> Array:
        matched = stem.any(axis)
        shared = (cased.any(axis), lower.any(axis), matched, paired.any(axis), matched * side["rarity"], side["rarity"])
        return np.stack(np.broadcast_arrays(*shared, passage_share, *rest), axis=-1, dtype=np.float32)

    # A question word that the passage repeats points less clearly to any one place.
    specificity = found / np.maximum(stem.sum(2), 1).astype(np.float32)
    zero = np.zeros((1, 1), np.float32)
    return (
        columns(
            passage,
            1,
            sentence_share,
            best_sentence,
            (stem * specificity[:, :, None]).max(1),
            weighed(_within(stem, _NEAR)),
            weighed(_within(stem, _FAR)),
        ),
        columns(question, 2, best_share, (in_sentence & best_sentence[:, None, :]).any(2), specificity, zero, zero),
    )


def _in_same_sentence(found: Array, ends: Array) -> Array:
    """Whether each question word occurs in the sentence of each passage token."""
    batch, words, tokens = found.shape
    starts = np.ones((batch, tokens), bool)
    starts[:, 1:] = ends[:, :-1]
    flat = found.transpose(1, 0, 2).reshape(words, -1)
    by_sentence = np.logical_or.reduceat(flat, np.flatnonzero(starts), axis=1)
    return np.take(by_sentence, starts.cumsum() - 1, axis=1).reshape(words, batch, tokens).transpose(1, 0, 2)


def _within(found: Array, distance: int) -> Array:
    near = found.copy()
    for shift in range(1, distance + 1):
        near[:, :, shift:] |= found[:, :, :-shift]
        near[:, :, :-shift] |= found[:, :, shift:]
    return near
