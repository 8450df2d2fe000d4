"""The page that `mcrun report` writes."""

import base64
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mc_plugins.archive import ARCHIVE_NAME
from mc_plugins.data.readers.labelled import checksum
from mc_plugins.data.training_files import training_paths
from mc_plugins.inference.evaluation import Evaluation, run_evaluation
from mc_plugins.inference.loading import load_on_torch
from mc_plugins.reports import analysis, plots
from mc_plugins.reports.pages import render_page
from mc_plugins.reports.runs import data_label, distinct, find_runs, run_name, validation_label
from mc_plugins.runs.folder import RunFolder
from mc_plugins.scoring.calibration import Bin, reliability

logger = logging.getLogger(__name__)

_MISTAKES = 12


class _Scored(NamedTuple):
    evaluation: Evaluation
    label: str
    seen: dict[str, int]


def build_report(
    paths: Sequence[Path], data: str | None, run_models: bool, device: str | None
) -> tuple[str, dict[str, plots.Figure]]:
    """The page, and its figures by name."""
    found = find_runs(paths)
    runs = dict(zip(distinct([run_name(run) for run in found]), found, strict=True))
    epochs = {name: run.epochs() for name, run in runs.items()}
    looks = plots.looks_of(list(runs))
    validated_on = _labels({name: _validation_of(run) for name, run in runs.items()})
    figures = {"learning_curves": plots.learning_curves(epochs, looks, validated_on)}
    scored = {name: result for name, run in runs.items() if run_models and (result := _evaluate(run, data, device))}
    evaluations = {name: each.evaluation for name, each in scored.items()}
    scored_on = _labels({name: (each.label, checksum(each.evaluation.examples)) for name, each in scored.items()})
    breakdowns = {name: analysis.breakdown(evaluation) for name, evaluation in evaluations.items()}
    if evaluations:
        figures["breakdown"] = plots.breakdown(breakdowns, looks, scored_on)
        bins = {name: _reliability(each) for name, each in evaluations.items()}
        figures["calibration"] = plots.calibration(bins, looks, scored_on)
    summaries = {name: summary for name, run in runs.items() if epochs[name] and (summary := run.metrics())}
    seen = {name: summary.validation_already_seen for name, summary in summaries.items()}
    page = render_page(
        "report.html",
        epochs=epochs,
        summaries=summaries,
        scored_on=validated_on | scored_on,
        seen=seen | {name: each.seen for name, each in scored.items()},
        metrics={name: evaluation.metrics() for name, evaluation in evaluations.items()},
        breakdowns=breakdowns,
        mistakes={name: analysis.confident_mistakes(evaluation, _MISTAKES) for name, evaluation in evaluations.items()},
        images={name: base64.b64encode(plots.to_bytes(figure, "svg")).decode() for name, figure in figures.items()},
    )
    return page, figures


def _validation_of(run: RunFolder) -> tuple[str, str]:
    return validation_label(run), run.record().data_checksum("validation") or ""


def _labels(data: Mapping[str, tuple[str, str]]) -> dict[str, str]:
    """Each run's data by name, from its label and checksum. Different data under one label is numbered."""
    kinds = list(dict.fromkeys(data.values()))
    names = dict(zip(kinds, distinct([label for label, _ in kinds]), strict=True))
    return {run: names[kind] for run, kind in data.items()}


def _evaluate(run: RunFolder, data: str | None, device: str | None) -> _Scored | None:
    spec = run.spec()
    has_gold_holdout = spec["holdout"] and not run.record().validates_on_teacher
    is_own_data, data = data is None, data or spec["validation_data_path"]
    if not (run.path / ARCHIVE_NAME).exists() or not (data or has_gold_holdout):
        logger.warning("%s has no model or no validation data (see --data), so it gets learning curves only", run.path)
        return None
    logger.info("answering with %s", run.path)
    loaded, location = load_on_torch(run.path, device=device), data or training_paths(spec)[0]
    examples = loaded.data.examples(location, holdout=not data)
    evaluation = run_evaluation(loaded.predictor, examples, loaded.scoring)
    label = data_label(location, is_holdout=not data)
    if is_own_data and checksum(examples) != _validation_of(run)[1]:
        label += " (changed since the run)"
    return _Scored(evaluation, label, loaded.data.already_seen(examples))


def _reliability(evaluation: Evaluation) -> list[Bin]:
    right = [score.exact_match for score in evaluation.scores(first_answer_only=True)]
    return reliability(np.array([prediction.best.score for prediction in evaluation.predictions]), np.array(right))
