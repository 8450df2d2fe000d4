"""The score on test questions, which played no part in choosing the weights, the epoch or the threshold."""

import logging
from collections.abc import Mapping, Sequence

import torch
from overrides import override

from mc_plugins.data.fingerprints import already_seen, unseen, warn_if_trained_on
from mc_plugins.data.text.kinship import groups_of, near_duplicates, question_key
from mc_plugins.inference.evaluation import Evaluation, run_evaluation
from mc_plugins.inference.loading import load_on_torch
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.scoring.significance import score_interval
from mc_plugins.training.callbacks.callback import Callback
from mc_plugins.training.callbacks.run_state import RunState
from mc_plugins.training.metrics import Metric, figures_of
from mc_plugins.types import Example, Json

logger = logging.getLogger(__name__)

FEWEST_QUESTIONS, FEWEST_PASSAGES = 30, 5
"""With less, an interval from resampling means little."""


class FinalTest(Callback):
    """Its state is each question's F1 under the model that the run started from. `seen` has the run's fingerprints."""

    def __init__(
        self, examples: Sequence[Example], seen: list[Json], metrics: Mapping[str, Metric], device: torch.device
    ) -> None:
        self._examples = examples
        self._seen = seen
        self._metrics = metrics
        self._device = device
        self._before: list[float] = []

    @override
    def on_start(self, run: RunState) -> None:
        if initial := run.initial_model:
            evaluation = run_evaluation(initial.predictor, self._questions(run), initial.scoring)
            self._before = [100 * score.f1 for score in evaluation.scores()]

    @override
    def on_end(self, run: RunState) -> None:
        if run.is_finished and (questions := self._questions(run)):
            run.writer.wait()
            model = load_on_torch(run.folder.path, device=self._device)
            evaluation = run_evaluation(model.predictor, questions, model.scoring)
            seen = already_seen([*run.progress.initial_seen, *self._seen], questions)
            warn_if_trained_on(seen, len(questions), "test")
            figures = figures_of(evaluation, self._metrics)
            logger.info(
                "test: EM %.2f, F1 %.2f on %s questions", figures.exact_match, figures.f1, f"{len(questions):,}"
            )
            run.test = figures.to_json() | _comparisons(evaluation, self._before) | {"already_seen": seen}

    @override
    def state_dict(self) -> Json:
        return {"before": self._before}

    @override
    def load_state_dict(self, state: Json) -> None:
        self._before = state["before"]

    def _questions(self, run: RunState) -> list[Example]:
        """A test file is scored whole. A holdout loses what the initial model has met, as when a file has grown."""
        if run.spec["test_data_path"]:
            return list(self._examples)
        return unseen(run.progress.initial_seen, self._examples)


def _comparisons(evaluation: Evaluation, before: Sequence[float]) -> Json:
    examples, after = evaluation.examples, [100 * score.f1 for score in evaluation.scores()]
    result: Json = {}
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
