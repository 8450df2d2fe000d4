"""What a model's parts did with one question, as JSON."""

import numpy as np

from mc_plugins.data.text.capitals import normalize_passage, normalize_question
from mc_plugins.errors import DataError
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.records import span_json
from mc_plugins.scoring.spans import log_sum_exp
from mc_plugins.types import Array, Json, Prediction, Question

EXPLAINED_ANSWERS = 5


def explain(predictor: Predictor, question: Question, prediction: Prediction) -> Json:
    """The maps of the window that holds the best span. Offsets are into the whole passage, in code points."""
    best = next((span for span in prediction.spans if span.start is not None), None)
    if best is None or best.start is None or best.passage is None:
        raise DataError("the model finds no token in this question or passage")
    featurizer, passage = predictor.featurizer, question.passages[best.passage]
    normal = normalize_passage(passage)
    normal_question = normalize_question(question.text, (normalize_passage(each).text for each in question.passages))
    asked, first = featurizer.encode(normal_question.text), normal.rewritten(best.start, best.start)[0]
    window = next(
        window
        for window in featurizer.windows(asked, featurizer.encode(normal.text))
        if first < window.offsets[window.owned[1] - 1, 1]
    )
    batch, tokens, words = featurizer.collate([window]), len(window), len(window.question)
    start, end, maps = predictor.network.with_maps(batch)
    for name, logits in (("start probability", start), ("end probability", end)):
        maps[name] = np.exp(logits[:, :tokens] - log_sum_exp(logits[:, :tokens]))
    return {
        "question": question.text,
        "context": passage,
        "answers": [span_json(span) for span in prediction.spans if span.passage in (best.passage, None)],
        "tokens": [list(normal.original(*token)) for token in window.offsets.tolist()],
        "question_tokens": [list(normal_question.original(*token)) for token in asked.offsets[:words].tolist()],
        "token_maps": {name: _rounded(each[0, :tokens]) for name, each in maps.items() if each.ndim == 2},
        "attention_maps": {name: _rounded(each[0, :tokens, :words]) for name, each in maps.items() if each.ndim == 3},
    }


def _rounded(values: Array) -> object:
    return np.nan_to_num(values).astype(np.float64).round(5).tolist()
