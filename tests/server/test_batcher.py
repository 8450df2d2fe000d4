import threading

import numpy as np
import pytest

from mc_plugins.data.words import WordFeaturizer
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.settings import Decoding
from mc_plugins.server.batcher import Batcher
from mc_plugins.types import Question


def test_requests_share_a_batch_and_one_that_breaks_the_model_fails_alone():
    entered, go_on, sizes = threading.Event(), threading.Event(), []

    def network(batch):
        entered.set()
        go_on.wait()
        sizes.append(len(batch["passage"]))
        if (batch["passage_mask"].sum(1) == 2).any():
            raise RuntimeError("two tokens")
        return np.zeros(batch["passage"].shape), np.zeros(batch["passage"].shape)

    batcher = Batcher(Predictor(WordFeaturizer(), network, Decoding()), 10, lambda _: None)

    def submit(text):
        return batcher.submit([Question("?", (text,))], 1, lambda found: found[0].best.answer)

    first = submit("w")
    entered.wait()
    x, broken, y = map(submit, ["x", "two tokens", "y"])
    go_on.set()
    batcher.close()
    assert [each.result() for each in (first, x, y)] == ["w", "x", "y"]
    assert sizes[:2] == [1, 3]
    with pytest.raises(RuntimeError):
        broken.result()
    assert batcher.records == 0
