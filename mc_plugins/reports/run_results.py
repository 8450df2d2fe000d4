"""The scores of finished runs, grouped into the rows of a table."""

import fnmatch
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mc_plugins.config.differences import differences
from mc_plugins.data.fingerprints import TRAINING
from mc_plugins.data.readers.labelled import listed
from mc_plugins.errors import DataError
from mc_plugins.reports.runs import data_label, distinct, run_name, validation_label
from mc_plugins.runs.folder import RESCORING, RunFolder
from mc_plugins.runs.metrics import Figures, RunMetrics
from mc_plugins.runs.recovery import experiment_key
from mc_plugins.types import Json


class Result(NamedTuple):
    """One run's scores. `variant` is the same for runs that differ only in their seed, whose `inputs` must be too."""

    name: str
    variant: str
    seed: object
    inputs: Json
    scored_on: str
    data: str
    scores: Figures
    remark: str | None
    spec: Json


def grouped_results(runs: Sequence[RunFolder], evaluation: str | None) -> tuple[dict[str, list[Result]], list[str]]:
    variants: dict[str, list[Result]] = {}
    notes = []
    first: tuple[Path, str] | None = None
    for run in runs:
        metrics = run.metrics()
        if metrics is None or not metrics.finished:
            notes.append(f"Left out {run.path}: it has not finished training.")
            continue
        results = _results(run, metrics, evaluation)
        if not results:
            lacks = f"evaluation of its own weights that matches '{evaluation}'" if evaluation else "validation scores"
            notes.append(f"Left out {run.path}: it has no {lacks}.")
        for result in results:
            first = first or (run.path, result.scored_on)
            if result.scored_on != first[1]:
                raise DataError(
                    f"{first[0]} and {run.path} were scored on different data or rules, so they do not compare"
                )
            siblings = variants.setdefault(result.variant, [])
            if siblings and (change := next(differences(siblings[0].inputs, result.inputs), None)):
                raise DataError(
                    f"{run.path} has the config of another run but differs in its {change[0]}, so they make no row"
                )
            if any(result.seed == other.seed for other in siblings):
                notes.append(f"Left out {run.path}: it repeats the config and seed of another run.")
            else:
                siblings.append(result)
                if result.remark:
                    notes.append(f"{run.path}: {result.remark}.")
    if not variants:
        raise DataError(f"there is nothing to compare. {notes[0]}")
    if len({json.dumps(results[0].inputs["training data"]) for results in variants.values()}) > 1:
        notes.append("The rows were not all trained on the same data.")
    names = distinct([results[0].name for results in variants.values()])
    rows = dict(zip(names, variants.values(), strict=True))
    return rows, [*notes, *_namesake_notes(rows)]


def _namesake_notes(rows: dict[str, list[Result]]) -> Iterator[str]:
    """Runs of one name can differ, as when a default has changed between two seeds of a sweep."""
    firsts: dict[str, str] = {}
    for row, (result, *_) in rows.items():
        first = firsts.setdefault(result.name, row)
        changes = [
            f"{key} {json.dumps(old)} -> {json.dumps(new)}"
            for key, old, new in differences(rows[first][0].spec, result.spec)
        ]
        if changes:
            yield f"'{row}' is a row of its own, since its config differs from that of '{first}': {listed(changes)}."


def _results(run: RunFolder, metrics: RunMetrics, evaluation: str | None) -> list[Result]:
    if evaluation is None:
        return [_validation_result(run, metrics, metrics.best_validation)] if metrics.best_validation else []
    # A run that kept its initial model has evaluations of that one, which may be of another architecture.
    return [] if metrics.kept_initial_model else list(_evaluation_results(run, evaluation))


def _validation_result(run: RunFolder, metrics: RunMetrics, scores: Figures) -> Result:
    remark = _seen_remark(metrics.validation_already_seen)
    if metrics.kept_initial_model:
        remark = f"its best epoch is shown; the model that it started from scored {scores.f1:.2f} F1"
        metric = run.spec()["trainer"]["validation_metric"]
        scores = max((each.validation for each in run.epochs() if each.validation), key=lambda each: each.merit(metric))
    data = f"{validation_label(run)}, which also chose the epochs"
    return _result(run, str(run.record().data_checksum("validation")), data, scores, remark)


def _evaluation_results(run: RunFolder, pattern: str) -> Iterator[Result]:
    for label, stored in run.evaluations().items():
        if not fnmatch.fnmatchcase(label, pattern):
            continue
        origin, scores = stored.get(RESCORING, {}), Figures(stored["exact_match"], stored["f1"])
        data = data_label(stored.get("data", f"the data of '{label}'"), origin.get("holdout", False))
        result = _result(run, stored["data_sha256"], data, scores, _seen_remark(stored.get("already_seen", {})))
        overrides = {"evaluation's overrides": json.dumps(origin.get("overrides", {}), sort_keys=True)}
        yield result._replace(
            name=f"{result.name} / {label}", variant=result.variant + label, inputs=result.inputs | overrides
        )


def _result(run: RunFolder, checksum: str, data: str, scores: Figures, remark: str | None) -> Result:
    spec = run.spec()
    return Result(
        name=run_name(run, with_seed=False),
        variant=experiment_key(spec | {"random_seed": None}) + spec["trainer"]["precision"],
        seed=spec["random_seed"],
        inputs={"training data": run.record().data_checksum("train")},
        scored_on=f"{checksum} by character" if spec["scoring"]["by_character"] else checksum,
        data=data,
        scores=scores,
        remark=remark,
        spec=spec | {"random_seed": None},
    )


def _seen_remark(seen: Json) -> str | None:
    return f"it trained on {seen[TRAINING]:,} of the questions that it was scored on" if TRAINING in seen else None
