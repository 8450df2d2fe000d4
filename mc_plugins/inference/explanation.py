"""What a model's parts did with one question, as JSON."""

import numpy as np

from mc_plugins.data.text.capitals import normalize_passage, normalize_question
from mc_plugins.errors import DataError
from mc_plugins.inference.predictor import Predictor, read_to_the_end
from mc_plugins.inference.probabilities import TokenChances, on_tokens, probabilities_of
from mc_plugins.inference.records import span_json
from mc_plugins.inference.two_stage import TwoStage, TwoStageJob
from mc_plugins.scoring.spans import log_sum_exp
from mc_plugins.types import Array, Json, Prediction, Question

EXPLAINED_ANSWERS = 5
_NO_TOKEN = "the model finds no token in this question or passage"


def explain(predictor: Predictor, question: Question, prediction: Prediction) -> Json:
    """The maps of the window that holds the best span. Offsets are into the whole passage, in code points."""
    best = next(iter(prediction.guesses), None)
    if best is None or best.start is None or best.passage is None:
        raise DataError(_NO_TOKEN)
    shown = predictor.first if isinstance(predictor, TwoStage) and predictor.first else predictor
    featurizer, passage = shown.featurizer, question.passages[best.passage]
    normal = normalize_passage(passage)
    normal_question = normalize_question(question.text, (normalize_passage(each).text for each in question.passages))
    encoded, first = featurizer.encode(normal.text), normal.rewritten(best.start, best.start)[0]
    asked = featurizer.encode_question(normal_question.text, encoded)
    windows = featurizer.windows(asked, encoded)
    if not windows:
        raise DataError(_NO_TOKEN)
    window = next((each for each in windows if first < each.offsets[each.owned[1] - 1, 1]), windows[-1])
    batch, tokens, words = featurizer.collate([window]), len(window), len(window.question)
    start, end, maps = shown.network.with_maps(batch)
    for name, logits in (("start probability", start), ("end probability", end)):
        maps[name] = np.exp(logits[:, :tokens] - log_sum_exp(logits[:, :tokens]))
    if isinstance(predictor, TwoStage):
        of_skimmer = {f"skimmer's {name}": each for name, each in maps.items()} if predictor.first else {}
        maps = _second_stage_maps(predictor, question, best.passage, window.offsets) | of_skimmer
    return {
        "question": question.text,
        "context": passage,
        "answers": [span_json(span) for span in prediction.spans if span.passage in (best.passage, None)],
        "tokens": [list(normal.original(*token)) for token in window.offsets.tolist()],
        "question_tokens": [list(normal_question.original(*token)) for token in asked.offsets[:words].tolist()],
        "question_capped": len(asked.ids) > words,
        "token_maps": {name: _rounded(each[0, :tokens]) for name, each in maps.items() if each.ndim == 2},
        "attention_maps": {name: _rounded(each[0, :tokens, :words]) for name, each in maps.items() if each.ndim == 3},
    }


def _second_stage_maps(pair: TwoStage, question: Question, passage: int, offsets: Array) -> dict[str, Array]:
    """What was read of these tokens, and the probabilities of both models together."""
    job = pair.prepare(question)
    assert isinstance(job, TwoStageJob)
    read_to_the_end([job])
    is_read = np.zeros(len(offsets))
    for low, high in [] if job.is_trusted else job.excerpts[passage].runs:
        is_read[(offsets[:, 1] > low) & (offsets[:, 0] < high)] = 1
    tokens = probabilities_of(pair.readings(job), pair.decoding.no_answer).passages[passage]
    in_sight = (tokens.offsets[:, 1] > offsets[0, 0]) & (tokens.offsets[:, 0] < offsets[-1, 1])
    start, end = on_tokens(TokenChances(tokens.offsets[in_sight], tokens.chances[in_sight]), offsets).T
    return {"read closely": is_read[None], "start probability": start[None], "end probability": end[None]}


def _rounded(values: Array) -> object:
    return np.nan_to_num(values).astype(np.float64).round(5).tolist()
