"""Scoring a predictor on labelled examples, and fitting its score and threshold to them."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from mc_plugins.inference.predictor import Predictor
from mc_plugins.scoring.calibration import Calibration, best_threshold, calibration_error
from mc_plugins.scoring.metrics import Scores, averages, score_answers, summarize
from mc_plugins.scoring.settings import Decoding, Scoring
from mc_plugins.types import Example, Json, Prediction, Question

_COVERAGE = (10, 25, 50, 75, 90, 100)
_RIGHT_ANSWERS_NOT_FOUND = 0.04
_FEWEST_RIGHT_ANSWERS = 25


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """Examples with a model's predictions, in the same order."""

    examples: Sequence[Example]
    predictions: Sequence[Prediction]
    by_character: bool = False

    def scores(self, first_answer_only: bool = False) -> list[Scores]:
        examples = self.examples
        if first_answer_only:
            examples = [dataclasses.replace(example, answers=(example.answers or ())[:1]) for example in examples]
        return score_answers(examples, [prediction.best.answer for prediction in self.predictions], self.by_character)

    def official(self) -> Json:
        return summarize(self.examples, self.scores())

    def metrics(self) -> Json:
        """The official figures, how well `score` foretells an exact match, and accuracy on the surest answers."""
        scores = self.scores()
        confidence = np.array([prediction.best.score for prediction in self.predictions])
        ranked = np.argsort(-confidence, kind="stable")
        coverage = {}
        for percent in _COVERAGE:
            kept = ranked[: math.ceil(len(ranked) * percent / 100)]
            coverage[f"{percent}%"] = averages([scores[index] for index in kept]) | {
                "min_score": confidence[kept[-1]].item()
            }
        errors = {
            name: calibration_error(confidence, np.array([score.exact_match for score in against]))
            for name, against in (("first_answer", self.scores(first_answer_only=True)), ("any_answer", scores))
        }
        return summarize(self.examples, scores) | {"calibration_error": errors, "coverage": coverage}

    def tuned(self, decoding: Decoding, calibrate: bool, abstain: bool) -> tuple[Decoding, "Evaluation"]:
        """Fits the score, the threshold or both to predictions that never abstained, and applies the result.

        The score is fitted to an exact match with the first gold answer, and the threshold to F1. With the score
        comes the threshold for `found`, if the model has a position for no answer: nearly all right answers pass it.
        """
        margins = np.array([prediction.margin for prediction in self.predictions])
        if calibrate:
            right = [score.exact_match for score in self.scores(first_answer_only=True)]
            answered = [index for index, prediction in enumerate(self.predictions) if prediction.best.answer]
            fitted = Calibration.fit(
                [self.predictions[i].log_probability for i in answered], [right[i] for i in answered]
            )
            decoding = dataclasses.replace(decoding, calibration=fitted)
            of_right = [margins[index] for index in answered if right[index]]
            if decoding.no_answer and len(of_right) >= _FEWEST_RIGHT_ANSWERS:
                least = float(np.quantile(of_right, _RIGHT_ANSWERS_NOT_FOUND))
                decoding = dataclasses.replace(decoding, found_threshold=least)
        if abstain:
            if_abstained = np.array([float(not example.answers) for example in self.examples])
            # The official rule takes a span of mere punctuation for an abstention, but a user would not.
            if_answered = np.array([score.f1 for score in self.scores()]) * (1 - if_abstained)
            decoding = dataclasses.replace(decoding, threshold=best_threshold(margins, if_answered, if_abstained))
        rescored = []
        for each in self.predictions:
            score, found = decoding.calibration(each.log_probability), decoding.is_found(each.margin)
            best = dataclasses.replace(each.best, score=score, found=found and bool(each.best.answer))
            rescored.append(dataclasses.replace(each, spans=decoding.settle([best], each.margin)))
        return decoding, dataclasses.replace(self, predictions=rescored)


def run_evaluation(predictor: Predictor, examples: Sequence[Example], scoring: Scoring) -> Evaluation:
    predictions = predictor.answer_all(questions_of(examples), cut=scoring.cut_passages)
    return Evaluation(examples, list(predictions), scoring.by_character)


def questions_of(examples: Sequence[Example]) -> list[Question]:
    return [Question(example.question, (example.context,)) for example in examples]
