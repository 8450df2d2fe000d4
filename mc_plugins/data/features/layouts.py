"""Where each token stands in its text's layout, and what the labels of that place share with the question."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mc_plugins.data.features.matching import Matches, in_same_run
from mc_plugins.data.text.layout import Kind, Line, has_layout, lines_of
from mc_plugins.data.text.spelling import SIGN_SHAPES
from mc_plugins.types import Array


class Break(enum.IntEnum):
    NONE = 0
    CELL = 1
    LINE = 2
    PARAGRAPH = 3


_COLUMN_WORDS, _HEADING_WORDS = 3, 4

LAYOUT_FIELDS = [
    ("column", "<u4", (_COLUMN_WORDS,)),
    ("heading", "<u4", (_HEADING_WORDS,)),
    ("before", "u1"),
    ("after", "u1"),
    ("kind", "<u2"),
]
"""What a token's record holds of the layout. It has the stems of its labels, which may stand in another window."""


class Columns(NamedTuple):
    """The columns that follow one for each kind of line, and one for each kind of break before and after the token.

    A "share" is the part of the question that is found there, as in the match features.
    """

    line_share: Array
    paragraph_share: Array
    column_share: Array
    column_asked: Array
    """The part of its column's header that is in the question, which tells `Price` from `Unit price`."""
    heading_share: Array


_KINDS, _BREAKS = np.array(list(Kind)[1:]), np.array(list(Break)[1:])
NUM_FEATURES = len(_KINDS) + 2 * len(_BREAKS) + len(Columns._fields)


def mark_layout(text: str, tokens: Array, offsets: Array) -> None:
    """Fills in the layout fields of a text's token records."""
    if not len(tokens):
        return
    if has_layout(text):
        _mark_lines(lines_of(text), tokens, np.ascontiguousarray(offsets[:, 0]))
    tokens["before"][0] = Break.PARAGRAPH
    tokens["after"][:-1] = tokens["before"][1:]
    tokens["after"][-1] = Break.PARAGRAPH


def _mark_lines(lines: list[Line], tokens: Array, starts: Array) -> None:
    before, kinds, columns, headings = (tokens[field] for field in ("before", "kind", "column", "heading"))
    is_word, stems = ~np.isin(tokens["shape"], SIGN_SHAPES), tokens["stem"]

    def label(span: tuple[int, int], count: int) -> Array:
        """The stems of its rarest words, and zeros."""
        first, last = starts.searchsorted(span)
        words = first + np.flatnonzero(is_word[first:last])
        chosen = np.zeros(count, stems.dtype)
        chosen[: len(words)] = stems[words[np.argsort(-tokens["rarity"][words], kind="stable")[:count]]]
        return chosen

    heading = None
    headers: dict[tuple[int, int], Array] = {}
    for line, (first, last) in zip(lines, starts.searchsorted([line[:2] for line in lines]).tolist(), strict=True):
        for cell in line.cells:
            low, high = starts.searchsorted(cell[:2])
            before[low : min(low + 1, high)] = Break.CELL
            if cell.header:
                if cell.header not in headers:
                    headers[cell.header] = label(cell.header, _COLUMN_WORDS)
                columns[low:high] = headers[cell.header]
        before[first : min(first + 1, last)] = Break.PARAGRAPH if line.opens_paragraph else Break.LINE
        kinds[first:last] = line.kind
        if line.kind == Kind.HEADING:
            heading = label(line[:2], _HEADING_WORDS)
        elif heading is not None:
            headings[first:last] = heading


def layout_features(passage: Array, question: Array, matches: Matches) -> Array:
    """[batch, tokens, NUM_FEATURES], from the padded records of the passages' tokens and the questions'."""
    zero = np.zeros((1, 1), np.float32)

    def share_within(breaks: Array) -> Array:
        """`breaks` is true on the tokens that end a stretch."""
        return matches.share_of(in_same_run(matches.stem, breaks))

    def of_labels(labels: Array) -> tuple[Array, Array]:
        if not labels.any():
            return zero, zero
        asked = np.where(matches.share > 0, question["stem"], 1)
        same = labels[:, None, :, :] == asked[:, :, None, None]  # [batch, question, tokens, words]
        return matches.share_of(same.any(3)), same.any(1).sum(2) / np.maximum((labels > 0).sum(2), 1)

    shares = Columns(
        share_within(passage["after"] >= Break.LINE),
        share_within(passage["after"] == Break.PARAGRAPH),
        *of_labels(passage["column"]),
        of_labels(passage["heading"])[0],
    )
    marks = [
        passage[field][..., None] == ids for field, ids in [("kind", _KINDS), ("before", _BREAKS), ("after", _BREAKS)]
    ]
    columns = [np.broadcast_to(share, passage.shape)[..., None] for share in shares]
    return np.concatenate([*marks, *columns], axis=-1, dtype=np.float32)


def sections(tokens: Array, size: int) -> Iterator[tuple[int, int]]:
    """Runs of whole paragraphs, each as long as fits `size` tokens. A heading stays with what follows it."""
    opens = (tokens["before"][1:] == Break.PARAGRAPH) & (tokens["kind"][:-1] != Kind.HEADING)
    first = last = 0
    for edge in [*(np.flatnonzero(opens) + 1).tolist(), len(tokens)]:
        if edge - first > size and last > first:
            yield first, last
            first = last
        last = edge
    yield first, last
