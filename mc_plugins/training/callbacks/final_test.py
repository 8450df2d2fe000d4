"""The score on questions that chose nothing: no weight, no epoch and no threshold."""

from collections.abc import Sequence

from mc_plugins.data.text.kinship import groups_of, near_duplicates, question_key
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import LoadedModel
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.scoring.significance import score_interval
from mc_plugins.types import Example, Json

FEWEST_QUESTIONS, FEWEST_PASSAGES = 30, 5
"""With less, an interval from resampling means little."""


def f1_of_each(model: LoadedModel, examples: Sequence[Example]) -> list[float]:
    return [100 * score.f1 for score in run_evaluation(model.predictor, examples, model.scoring).scores()]


def final_test(model: LoadedModel, examples: Sequence[Example], before: Sequence[float]) -> Json:
    """`before` is each question's F1 under the model that the run started from, if there was one."""
    scores = run_evaluation(model.predictor, examples, model.scoring).scores()
    result, after = averages(scores), [100 * score.f1 for score in scores]
    if before:
        result["initial_f1"] = sum(before) / len(before)
    if any(not example.answers for example in examples):
        result["always_abstaining_f1"] = averages(score_answers(examples, [""] * len(examples)))["f1"]
    groups = _resampled_together(examples)
    distinct = {(question_key(each) or each.question, group) for each, group in zip(examples, groups, strict=True)}
    if len(distinct) >= FEWEST_QUESTIONS and len(set(groups)) >= FEWEST_PASSAGES:
        result["f1_interval"] = list(score_interval(after, groups, len(distinct)))
    return result


def _resampled_together(examples: Sequence[Example]) -> list[str]:
    """Nearly equal passages count as one, unless they are all forms of one template."""
    passages = [example.context for example in examples]
    roots = groups_of(near_duplicates(list(dict.fromkeys(passages))))
    groups = [roots.get(passage, passage) for passage in passages]
    return groups if len(set(groups)) >= FEWEST_PASSAGES else passages
