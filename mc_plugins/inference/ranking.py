"""From the logits of a question's windows to its answers: the one rule for every model and every way in.

Answers are whole units of text. No two overlap, and no two say the same thing.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex

from mc_plugins.data.features.featurizer import token_from
from mc_plugins.data.text.layout import borders_of, has_layout, may_cross_a_border
from mc_plugins.data.text.normal_form import folded
from mc_plugins.data.text.units import whole_units
from mc_plugins.scoring.settings import Decoding
from mc_plugins.scoring.spans import Candidate, best_span, log_add, log_sum_exp
from mc_plugins.types import Array

# An occurrence whose logit is this much lower adds under a thousandth to an answer's probability.
_NEGLIGIBLE = 16.0
_ROUNDING = 1e-4
# In a text that says the same over and over, the search for another answer ends after this many copies.
_MOST_COPIES = 1000
_AROUND_A_WINDOW = 500
_PUNCTUATION = regex.compile(r"\p{P}*")  # What is left between answers, and no runner-up.


class Reading(NamedTuple):
    """One window's logits. `start` is -inf on tokens that it does not own; the totals are log-sums over the rest."""

    passage: int
    offsets: Array
    start: Array
    end: Array
    start_total: float
    end_total: float
    best: Candidate


def reading_of(passage: int, offsets: Array, start: Array, end: Array, max_span_tokens: int | None) -> Reading:
    """For logits that did not come in a batch. The window must own a token."""
    start_total, end_total = log_sum_exp(np.where(np.isfinite(start), [start, end], -np.inf)).tolist()
    return Reading(passage, offsets, start, end, start_total, end_total, best_span(start, end, max_span_tokens))


class Ranked(NamedTuple):
    """An answer, with offsets into its passage's normal form."""

    passage: int
    start: int
    end: int
    logit: float
    log_probability: float


class _Place(NamedTuple):
    passage: int
    start: int
    end: int
    logit: float


class _Stretch(NamedTuple):
    """The best span within tokens `low` to `high` of a reading. These sort best first, and then by place."""

    cost: float
    passage: int
    start: int
    end: int
    reading: int
    low: int
    high: int
    span: Candidate


class Ranking:
    """`texts` has the normal form of each passage that was read. Without `whole`, spans end where tokens do."""

    def __init__(self, texts: Mapping[int, str], readings: Sequence[Reading], decoding: Decoding, whole: bool) -> None:
        self._texts = texts
        self._readings = sorted(readings, key=lambda reading: (reading.passage, reading.offsets.item(0, 0)))
        self._decoding = decoding
        self._whole = whole
        self._lowered: dict[int, str] = {}
        self._borders: dict[int, list[int]] = {}
        self._start_totals: dict[int, float] = {}
        self._end_totals: dict[int, float] = {}
        self._bests: dict[int, _Stretch] = {}
        self._heap = []
        for index, reading in enumerate(self._readings):
            at, stretch = reading.passage, self._stretch(index, 0, len(reading.start), reading.best)
            self._start_totals[at] = log_add(self._start_totals.get(at, -math.inf), reading.start_total)
            self._end_totals[at] = log_add(self._end_totals.get(at, -math.inf), reading.end_total)
            self._bests[at] = min(stretch, self._bests.get(at, stretch))
            self._heap.append(stretch)
        heapq.heapify(self._heap)

    def answers(self) -> Iterator[Ranked]:
        """Best first, by the logits of each one's best span. Only as many are worked out as are asked for."""
        taken: dict[int, list[tuple[int, int]]] = defaultdict(list)
        said: dict[str, list[_Place]] = {}
        ceiling, copies = 0.0, 0
        while self._heap and copies < _MOST_COPIES:
            popped = heapq.heappop(self._heap)
            if (border := self._border_within(popped)) is not None:
                self._search_within(popped, [(popped.low, border), (border, popped.high)])
                continue
            stretch = self._without_bridge(popped)
            start, end = self._widened(stretch.passage, stretch.start, stretch.end)
            # A piece that is only a space has no text.
            if start < end and not _overlapping(taken[stretch.passage], start, end):
                meaning = folded(self._texts[stretch.passage][start:end])
                is_new = meaning not in said and not (said and _PUNCTUATION.fullmatch(meaning))
                if is_new:
                    said[meaning] = self._places(stretch, start, end)
                tied = _tied_with(_Place(stretch.passage, start, end, -stretch.cost), said.get(meaning, []))
                newly_taken = _taking(tied, taken)
                if is_new:
                    first = next(newly_taken)
                    ceiling = min(ceiling, self._log_probability(meaning, said[meaning]))
                    yield Ranked(first.passage, first.start, first.end, -popped.cost, ceiling)
                passed_over = list(itertools.islice(newly_taken, _MOST_COPIES))
                if meaning in said:
                    copies += len(passed_over)
            self._search_around(stretch, *(_overlapping(taken[stretch.passage], start, end) or (start, end)))

    def _stretch(self, index: int, low: int, high: int, span: Candidate) -> _Stretch:
        reading = self._readings[index]
        start, end = reading.offsets.item(span.first, 0), reading.offsets.item(span.last, 1)
        return _Stretch(-span.logit, reading.passage, start, end, index, low, high, span)

    def _border_within(self, stretch: _Stretch) -> int | None:
        """A token of the span, other than its first, that starts another cell, field, item or paragraph."""
        text = self._texts[stretch.passage]
        if not self._decoding.respect_layout or not may_cross_a_border(text[stretch.start : stretch.end]):
            return None
        if stretch.reading not in self._borders:
            offsets = self._readings[stretch.reading].offsets
            low, high = max(0, offsets.item(0, 0) - _AROUND_A_WINDOW), offsets.item(-1, 1) + _AROUND_A_WINDOW
            borders = borders_of(text[low:high]) if has_layout(text[low:high]) else []
            self._borders[stretch.reading] = token_from(offsets, low + np.array(borders, int))
        return next((at for at in self._borders[stretch.reading] if stretch.span.first < at <= stretch.span.last), None)

    def _without_bridge(self, stretch: _Stretch) -> _Stretch:
        """A span may run from one copy of an answer to the next. If the two copies are likelier, it is the first."""
        reading, (logit, first, last) = self._readings[stretch.reading], stretch.span
        text, offsets = self._lower(stretch.passage), reading.offsets
        if text.find(text[stretch.start : offsets.item(first, 1)], stretch.start + 1, stretch.end) < 0:
            return stretch
        for more in range((last - first - 1) // 2):  # With two tokens or more between them, unlike `day by day`.
            opening = text[stretch.start : offsets.item(first + more, 1)]
            if opening == text[offsets.item(last - more, 0) : stretch.end] and any(map(str.isalnum, opening)):
                copies = [float(reading.start[a] + reading.end[a + more]) for a in (first, last - more)]
                if 2 * log_add(copies[0] / 2, copies[1] / 2) > logit:
                    return self._stretch(
                        stretch.reading, stretch.low, stretch.high, Candidate(copies[0], first, first + more)
                    )
        return stretch

    def _widened(self, passage: int, start: int, end: int) -> tuple[int, int]:
        """To whole units, and without space at its edges: to some tokenizers a line break or an indent is a token."""
        text = self._texts[passage]
        while start < end and text[start].isspace():
            start += 1
        while start < end and text[end - 1].isspace():
            end -= 1
        return whole_units(text, start, end) if self._whole and start < end else (start, end)

    def _search_around(self, stretch: _Stretch, start: int, end: int) -> None:
        """Queues the best spans of the stretch that lie before and after these characters."""
        reading, span = self._readings[stretch.reading], stretch.span
        before = int(reading.offsets[:, 1].searchsorted(start, side="right"))
        after = int(reading.offsets[:, 0].searchsorted(end))
        if span.last < before or after <= span.first:  # Only its widening overlaps, or it is empty.
            before, after = span.first, span.last + 1
        self._search_within(stretch, [(stretch.low, before), (after, stretch.high)])

    def _search_within(self, stretch: _Stretch, parts: Sequence[tuple[int, int]]) -> None:
        reading = self._readings[stretch.reading]
        for low, high in parts:
            if low < high:
                logits = reading.start[low:high], reading.end[low:high]
                logit, first, last = best_span(*logits, self._decoding.max_span_tokens)
                if logit > -math.inf:
                    found = Candidate(logit, low + first, low + last)
                    heapq.heappush(self._heap, self._stretch(stretch.reading, low, high, found))

    def _log_probability(self, meaning: str, places: Sequence[_Place]) -> float:
        """One softmax for the start and one for the end, over all windows.

        The places of an answer share their probability. Each of n copies has 1/n of the starts and 1/n of the ends, so
        it is the square roots that add up. Passages that give the same best answer do not compete: the surest of them
        is set against those that say something else.
        """
        roots: dict[int, float] = {}
        for place in places:
            roots[place.passage] = log_add(roots.get(place.passage, -math.inf), place.logit / 2)
        agreeing = {at for at in roots if len(roots) > 1 and self._meaning_of_best(at) == meaning}
        null = 0.0 if self._decoding.no_answer else -math.inf
        root = log_add(*(root for at, root in roots.items() if at not in agreeing))
        starts = log_add(null, *(total for at, total in self._start_totals.items() if at not in agreeing))
        ends = log_add(null, *(total for at, total in self._end_totals.items() if at not in agreeing))
        with_one_more = [
            2 * log_add(root, roots[at]) - log_add(starts, self._start_totals[at]) - log_add(ends, self._end_totals[at])
            for at in agreeing
        ]
        return max(with_one_more) if agreeing else 2 * root - starts - ends

    def _meaning_of_best(self, passage: int) -> str:
        best = self._without_bridge(self._bests[passage])
        start, end = self._widened(passage, best.start, best.end)
        return folded(self._texts[passage][start:end])

    def _places(self, stretch: _Stretch, start: int, end: int) -> list[_Place]:
        """Wherever the same answer stands with a logit that counts."""
        places = [_Place(stretch.passage, start, end, -stretch.cost)]
        answer, floor = self._lower(stretch.passage)[start:end], -stretch.cost - _NEGLIGIBLE
        if _PUNCTUATION.fullmatch(answer):  # Full stops do not agree with one another, but they can tie.
            floor = -stretch.cost - _ROUNDING
        for reading in self._readings:
            if reading.best.logit < floor:
                continue
            at, offsets = reading.passage, reading.offsets
            text, place, limit = self._lower(at), offsets.item(0, 0) - 1, offsets.item(-1, 1)
            while (place := text.find(answer, place + 1, limit)) >= 0:
                if (at, place) == (stretch.passage, start):
                    continue
                edges = place + stretch.start - start, place + stretch.end - start
                logit = _logit_of(reading, *edges)
                if logit > floor and self._widened(at, *edges) == (place, place + len(answer)):
                    places.append(_Place(at, place, place + len(answer), logit))
        return places

    def _lower(self, passage: int) -> str:
        if passage not in self._lowered:
            # The dotted capital I is the one letter whose lower case is longer.
            self._lowered[passage] = self._texts[passage].replace("İ", "i").lower()
        return self._lowered[passage]


def _tied_with(place: _Place, copies: Sequence[_Place]) -> list[_Place]:
    """In the text's order. Rounding depends on the batch, so it must not choose between copies that score alike."""
    return sorted([place, *(copy for copy in copies if abs(copy.logit - place.logit) <= _ROUNDING)])


def _taking(places: Sequence[_Place], taken: Mapping[int, list[tuple[int, int]]]) -> Iterator[_Place]:
    """Those that are still free, each of which is added to `taken`."""
    for place in places:
        if not _overlapping(taken[place.passage], place.start, place.end):
            taken[place.passage].append((place.start, place.end))
            yield place


def _overlapping(taken: Sequence[tuple[int, int]], start: int, end: int) -> tuple[int, int] | None:
    return next((each for each in taken if each[0] < end and start < each[1]), None)


def _logit_of(reading: Reading, start: int, end: int) -> float:
    """That of the span with exactly these offsets, or -inf if its edges are no token's."""
    starts, ends = reading.offsets.T
    first, last = starts.searchsorted(start), ends.searchsorted(end, side="right") - 1
    if first > last or starts[first] != start or ends[last] != end:
        return -math.inf
    return float(reading.start[first] + reading.end[last])
