"""The page that `mcrun report` writes."""

import base64
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mc_plugins.inference.archive import ARCHIVE_NAME, CONFIG
from mc_plugins.inference.evaluation import Evaluation, run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.reports import analysis, plots
from mc_plugins.reports.pages import render_page
from mc_plugins.reports.runs import distinct, find_runs, run_name
from mc_plugins.scoring.calibration import Bin, reliability
from mc_plugins.training.run_folder import METRICS, RunFolder

logger = logging.getLogger(__name__)

_MISTAKES = 12


def build_report(
    paths: Sequence[Path], data: str | None, run_models: bool, device: str | None
) -> tuple[str, dict[str, plots.Figure]]:
    """The page, and its figures by name."""
    found = find_runs(paths)
    runs = dict(zip(distinct([run_name(run) for run in found]), found, strict=True))
    epochs = {name: run.epochs() for name, run in runs.items()}
    figures = {"learning_curves": plots.learning_curves(epochs)}
    evaluations = {
        name: evaluation for name, run in runs.items() if run_models and (evaluation := _evaluate(run, data, device))
    }
    breakdowns = {name: analysis.breakdown(evaluation) for name, evaluation in evaluations.items()}
    if evaluations:
        figures["breakdown"] = plots.breakdown(breakdowns)
        figures["calibration"] = plots.calibration({name: _reliability(each) for name, each in evaluations.items()})
    page = render_page(
        "report.html",
        epochs=epochs,
        summaries={name: run.read(METRICS) for name, run in runs.items() if epochs[name]},
        metrics={name: evaluation.metrics() for name, evaluation in evaluations.items()},
        breakdowns=breakdowns,
        mistakes={name: analysis.confident_mistakes(evaluation, _MISTAKES) for name, evaluation in evaluations.items()},
        images={name: base64.b64encode(plots.to_bytes(figure, "svg")).decode() for name, figure in figures.items()},
    )
    return page, figures


def _evaluate(run: RunFolder, data: str | None, device: str | None) -> Evaluation | None:
    config = run.read(CONFIG)
    data = data or config.get("validation_data_path")
    if not (run.path / ARCHIVE_NAME).exists() or not (data or config.get("holdout")):
        logger.warning("%s has no model or no validation data (see --data), so it gets learning curves only", run.path)
        return None
    logger.info("answering with %s", run.path)
    loaded = load_model(run.path, device=device)
    return run_evaluation(
        loaded.predictor, loaded.examples(data or config["train_data_path"], not data), loaded.scoring
    )


def _reliability(evaluation: Evaluation) -> list[Bin]:
    right = [score.exact_match for score in evaluation.scores(first_answer_only=True)]
    return reliability(np.array([prediction.best.score for prediction in evaluation.predictions]), np.array(right))
