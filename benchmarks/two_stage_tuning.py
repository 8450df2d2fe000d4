"""The evidence for the skimmer's defaults and for the calibration of `careful`, from questions outside SQuAD.

Each setting is varied alone, with the others at their defaults.
"""

import dataclasses
import math
import statistics
from collections.abc import Sequence
from typing import Any

from benchmarks.harness import DISTILBERT, record
from benchmarks.other_domains import held_out
from mc_plugins import Example
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.backends.network import Network
from mc_plugins.inference.evaluation import Evaluation, run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.inference.skimmers import ModelSkimmer
from mc_plugins.inference.two_stage import TwoStage
from mc_plugins.scoring.calibration import Calibration
from mc_plugins.scoring.settings import Scoring
from mc_plugins.types import Array, Batch, Json

_TRUSTS = {"trust": (0.4, 0.5, 0.6, 0.7, 0.8, None)}
_ON_PARAGRAPHS = {"min_chance": (0.1, 0.05, 0.02, 0.01), "weight": (0.0, 0.2, 0.3, 0.4, 0.6)}
_ON_LONG_TEXTS = {"min_share": (0.0, 0.04, 0.08), "max_words": (130, 250)}
_THRESHOLDS = (-4.0, -2.0, 0.0, 2.0, 4.0)


class Remembering:
    """A network that reads each batch once, however many settings ask for it. It counts the tokens asked for."""

    def __init__(self, network: Network) -> None:
        self.max_rows, self.copies, self.tokens = network.max_rows, network.copies, []
        self._network = network
        self._logits: dict[int, tuple[Array, Array]] = {}

    def __call__(self, batch: Batch) -> tuple[Array, Array]:
        self.tokens.append(int(batch["passage_mask"].sum()))
        key = hash(b"".join(array.tobytes() for array in batch.values()))
        if key not in self._logits:
            self._logits[key] = self._network(batch)
        return self._logits[key]


def remembering_pair(model: str) -> TwoStage:
    pair = load_model(model, {"skimmer.model": "builtin", "decoding.threshold": None}).predictor
    first, second = (dataclasses.replace(each, network=Remembering(each.network)) for each in (pair.first, pair.second))
    return dataclasses.replace(pair, first=first, second=second)


def skimming(pair: TwoStage, **settings: Any) -> TwoStage:
    return dataclasses.replace(pair, skimmer=ModelSkimmer(**{"trust": None} | settings))


def tried(pair: TwoStage, examples: Sequence[Example], alone: bool = False) -> Json:
    """F1, and how many of the text's tokens the second model reads for a question."""
    pair.second.network.tokens.clear()
    f1 = run_evaluation(pair.second if alone else pair, examples, Scoring()).official()["f1"]
    return {"f1": f1, "tokens": sum(pair.second.network.tokens) / len(examples)}


def varied(pair: TwoStage, examples: Sequence[Example], choices: Json) -> Json:
    return {
        key: {str(value): tried(skimming(pair, **{key: value}), examples) for value in values}
        for key, values in choices.items()
    }


def answered(evaluation: Evaluation) -> Evaluation:
    """The questions on which `careful` does not abstain."""
    kept = [index for index, each in enumerate(evaluation.predictions) if each.margin >= 0]
    return Evaluation([evaluation.examples[i] for i in kept], [evaluation.predictions[i] for i in kept])


def fit(evaluation: Evaluation) -> Json:
    return {
        "mean_score": statistics.fmean(each.best.score for each in evaluation.predictions),
        "exactly_right": statistics.fmean(each.exact_match for each in evaluation.scores(first_answer_only=True)),
        "error": evaluation.metrics()["calibration_error"]["first_answer"],
    }


def calibration(pair: TwoStage, sets: dict[str, list[Example]]) -> Json:
    """Fitted on all sets together, so that one curve serves every kind of text, and on the answers that are given."""
    plain = skimming(pair).with_decoding(calibration=Calibration(), threshold=-math.inf)
    apart = {name: run_evaluation(plain, examples, Scoring()) for name, examples in sets.items()}
    given = {name: answered(evaluation) for name, evaluation in apart.items()}
    together = Evaluation(
        [example for each in given.values() for example in each.examples],
        [prediction for each in given.values() for prediction in each.predictions],
    )
    fitted, _ = together.tuned(plain.decoding, calibrate=True, abstain=False)
    figures: Json = {"fitted": dataclasses.asdict(fitted.calibration), "answers": {}, "thresholds": {}}
    for name, evaluation in (given | {"together": together}).items():
        rescored = evaluation.tuned(fitted, calibrate=False, abstain=False)[1]
        figures["answers"][name] = {"count": len(evaluation.examples), "raw": fit(evaluation), "fitted": fit(rescored)}
    for threshold in _THRESHOLDS:
        decoding = dataclasses.replace(fitted, threshold=threshold)
        figures["thresholds"][str(threshold)] = {
            name: evaluation.tuned(decoding, False, False)[1].official()["f1"] for name, evaluation in apart.items()
        }
    return figures


def main() -> None:
    keep_freed_memory()
    sets = held_out()
    careful, distilbert = remembering_pair("careful"), remembering_pair(DISTILBERT)
    paragraphs, long_texts = sets["paragraphs"], sets["long_texts"]
    figures = {
        "questions": {name: len(examples) for name, examples in sets.items()},
        "builtin": {name: run_evaluation(careful.first, sets[name], Scoring()).official()["f1"] for name in sets},
        "careful": {
            "paragraphs": varied(careful, paragraphs, _ON_PARAGRAPHS | _TRUSTS),
            "long_texts": varied(careful, long_texts, _ON_LONG_TEXTS),
            "alone": tried(careful, paragraphs, alone=True),
        },
        "distilbert": {
            "paragraphs": varied(distilbert, paragraphs, _TRUSTS),
            "alone": tried(distilbert, paragraphs, alone=True),
        },
        "calibration": calibration(careful, sets),
    }
    record("two_stage_tuning", figures)


if __name__ == "__main__":
    main()
