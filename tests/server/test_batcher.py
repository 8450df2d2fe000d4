import queue
import threading

import numpy as np
import pytest
from samples import FakeNetwork

from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.tokenizers import RegexTokenizer
from mc_plugins.inference.predictor import Predictor
from mc_plugins.scoring.settings import Decoding
from mc_plugins.server.batcher import Batcher
from mc_plugins.types import Question

PATIENCE = 30


class HeldNetwork:
    """Tells the lengths of each batch that it gets, and reads it only when let go."""

    def __init__(self):
        self.batches, self.go_on = queue.Queue(), threading.Event()

    def __call__(self, batch):
        lengths = batch["passage_mask"].sum(1).tolist()
        self.batches.put(lengths)
        assert self.go_on.wait(PATIENCE)
        if 2 in lengths:
            raise RuntimeError("two tokens")
        return np.zeros(batch["passage"].shape), np.zeros(batch["passage"].shape)

    def next_batch(self):
        return self.batches.get(timeout=PATIENCE)


def batcher_of(network, workers):
    predictor = Predictor(WordFeaturizer(RegexTokenizer()), FakeNetwork(network), Decoding())
    return Batcher(predictor, workers, 10, lambda _: None)


def submit(batcher, text):
    return batcher.submit([Question("?", (text,))], 1, lambda _, found: found[0].best.answer)


def test_requests_share_a_batch_and_one_that_breaks_the_model_fails_alone():
    batcher = batcher_of(network := HeldNetwork(), workers=1)
    first = submit(batcher, "w")
    assert network.next_batch() == [1]
    x, broken, y = (submit(batcher, text) for text in ["x", "two tokens", "y"])
    network.go_on.set()
    batcher.close()
    assert [each.result() for each in (first, x, y)] == ["w", "x", "y"]
    assert network.next_batch() == [1, 1, 2]
    with pytest.raises(RuntimeError):
        broken.result()
    assert batcher.records == 0


def test_two_workers_read_at_once_and_batch_the_waiting_requests_by_length():
    batcher = batcher_of(network := HeldNetwork(), workers=2)
    futures = []
    for text in "ab":
        futures.append(submit(batcher, text))
        assert network.next_batch() == [1]
    futures += [submit(batcher, f"{word} " * length) for word, length in zip("cdef", [10, 30, 11, 33], strict=True)]
    network.go_on.set()
    batcher.close()
    assert [each.result(0) for each in futures] == list("abcdef")
    assert sorted([network.next_batch(), network.next_batch()]) == [[10, 11], [30, 33]]
    assert batcher.records == 0


def test_a_cancelled_request_frees_its_place_and_is_never_read():
    batcher = batcher_of(network := HeldNetwork(), workers=1)
    first = submit(batcher, "w")
    assert network.next_batch() == [1]
    assert submit(batcher, "x y z").cancel()
    assert batcher.records == 1
    network.go_on.set()
    batcher.close()
    assert (first.result(), network.batches.empty()) == ("w", True)
