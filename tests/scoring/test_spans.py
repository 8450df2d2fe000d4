import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mc_plugins.scoring.spans import best_span, best_spans

LOGITS = st.sampled_from([-np.inf, -2.0, 0.0, 0.5, 3.0]) | st.floats(-9, 9, width=16)


@given(st.lists(st.tuples(LOGITS, LOGITS), min_size=1, max_size=14), st.none() | st.integers(1, 16))
def test_the_decoder_equals_brute_force(pairs, max_tokens):
    start, end = np.array(pairs).T
    spans = [(a, b) for a in range(len(pairs)) for b in range(a, len(pairs)) if b - a < (max_tokens or 99)]
    logits = {span: start[span[0]] + end[span[1]] for span in spans}
    (found,) = best_spans(start[None], end[None], max_tokens)
    assert found.logit == max(logits.values()) == best_span(start, end, max_tokens).logit
    assert found.logit == -np.inf or (found.first, found.last) == max(logits, key=logits.get)
