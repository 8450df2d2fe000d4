"""The papers' tables: runs grouped by config and tested against a baseline."""

import fnmatch
import json
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mc_plugins.config.overrides import differences
from mc_plugins.data.fingerprints import TRAINING
from mc_plugins.data.readers.answers.predictions import read_predictions
from mc_plugins.data.readers import DatasetReader
from mc_plugins.errors import ConfigError, DataError, near_miss
from mc_plugins.archive.container import CONFIG
from mc_plugins.reports.runs import data_label, distinct, find_runs, run_name, validation_label
from mc_plugins.reports.tables import Table
from mc_plugins.runs.names import RUN
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.scoring.significance import paired_bootstrap, welch
from mc_plugins.runs.folder import METRICS, RESCORING, RunFolder, essential
from mc_plugins.types import Example, Json

_MEASURES = {"exact_match": "EM", "f1": "F1"}
_ENOUGH_SEEDS = 5


class Result(NamedTuple):
    """One run's scores. `variant` is the same for runs that differ only in their seed, whose `inputs` must be too."""

    name: str
    variant: str
    seed: object
    inputs: Json
    scored_on: str
    data: str
    scores: dict[str, float]
    remark: str | None = None


def compare_runs(paths: Sequence[Path], baseline: str | None = None, evaluation: str | None = None) -> Table:
    groups, notes = _grouped(find_runs(paths), evaluation)
    if baseline is not None and baseline not in groups:
        raise ConfigError(f"--baseline {baseline}: no such row{near_miss(baseline, groups)} Rows: {', '.join(groups)}.")
    baseline = baseline or next((name for name in groups if name == "baseline"), next(iter(groups)))
    records = []
    for name in sorted(groups, key=lambda name: name != baseline):
        record: Json = {"name": name, "runs": len(groups[name]), "data": groups[name][0].data}
        for measure in _MEASURES:
            values, against = ([result.scores[measure] for result in groups[key]] for key in (name, baseline))
            figures = {"mean": statistics.fmean(values), "sd": statistics.stdev(values) if len(values) > 1 else None}
            if name != baseline:
                test = welch(values, against)
                figures |= {
                    "difference": statistics.fmean(values) - statistics.fmean(against),
                    **(test._asdict() if test else {}),
                }
            record |= {f"{measure}_{key}": value for key, value in figures.items()}
        records.append(record)

    fewest = min(map(len, groups.values()))
    if fewest == 1:
        notes.append("Too few seeds: a row of one run has no deviation and no test, and its difference may be noise.")
    elif fewest < _ENOUGH_SEEDS:
        notes.append(f"Too few seeds: with {fewest} a row, a real difference of a few tenths will mostly be missed.")
    if any("f1_p" in record for record in records):
        notes.append(f"Two-sided Welch tests against '{baseline}', not corrected for the number of rows.")
    notes.append(f"Scored on {groups[baseline][0].data}.")
    return Table(records, _run_cells(records), notes)


def _grouped(runs: Sequence[RunFolder], evaluation: str | None) -> tuple[dict[str, list[Result]], list[str]]:
    variants: dict[str, list[Result]] = {}
    notes = []
    first: tuple[Path, str] | None = None
    for run in runs:
        results = list(_results(run, evaluation))
        if not results:
            lacks = f"evaluation of its own weights that matches '{evaluation}'" if evaluation else "validation scores"
            notes.append(f"Left out {run.path}: it is unfinished or has no {lacks}.")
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
                notes += [f"{run.path}: {result.remark}."] if result.remark else []
    if not variants:
        raise DataError(f"there is nothing to compare. {notes[0]}")
    if len({json.dumps(results[0].inputs["training data"]) for results in variants.values()}) > 1:
        notes.append("The rows were not all trained on the same data.")
    names = distinct([results[0].name for results in variants.values()])
    return dict(zip(names, variants.values(), strict=True)), notes


def _results(run: RunFolder, evaluation: str | None) -> Iterator[Result]:
    if not (run.path / METRICS).exists() or not (metrics := run.read(METRICS))["finished"]:
        return
    config, name = run.read(CONFIG), run_name(run, with_seed=False)
    seed = config.pop("random_seed", None)
    variant = json.dumps([essential(config), config.get("trainer", {}).get("precision")], sort_keys=True)
    rule = "by character" if config.get("scoring", {}).get("by_character") else ""
    record = run.read(RUN)
    inputs = {"training data": record["data"].get("train", {}).get("sha256")}
    # Then the run's model is a copy of the one that it started from, which may be of another architecture.
    kept_initial = metrics.get("best_epoch") is None and "initial_validation_f1" in metrics
    if evaluation is None and "best_validation_f1" in metrics:
        scores = {measure: metrics[f"best_validation_{measure}"] for measure in _MEASURES}
        remark = _seen_remark(metrics.get("validation_already_seen", {}))
        if kept_initial:
            best = max(run.epochs(), key=lambda epoch: epoch["validation_f1"])
            scores = {measure: best[f"validation_{measure}"] for measure in _MEASURES}
            remark = (
                f"its best epoch is shown; the model that it started from scored {metrics['best_validation_f1']:.2f} F1"
            )
        scored_on, data = record["data"]["validation"]["sha256"] + rule, validation_label(config)
        yield Result(name, variant, seed, inputs, scored_on, f"{data}, which also chose the epochs", scores, remark)
    for label, scores in run.evaluations().items() if evaluation and not kept_initial else ():
        if fnmatch.fnmatchcase(label, evaluation or ""):
            yield Result(
                f"{name} / {label}",
                variant + label,
                seed,
                inputs
                | {
                    "evaluation's overrides": json.dumps(scores.get(RESCORING, {}).get("overrides", {}), sort_keys=True)
                },
                scores["data_sha256"] + rule,
                data_label(
                    scores.get("data", f"the data of '{label}'"), scores.get(RESCORING, {}).get("holdout", False)
                ),
                scores,
                _seen_remark(scores.get("already_seen", {})),
            )


def _seen_remark(seen: Json) -> str | None:
    return f"it trained on {seen[TRAINING]:,} of the questions that it was scored on" if TRAINING in seen else None


def _run_cells(records: list[Json]) -> list[list[str]]:
    tested = any("f1_p" in record or "exact_match_p" in record for record in records)
    header = ["", "runs"]
    rows = [[record["name"], str(record["runs"])] for record in records]
    for measure, label in _MEASURES.items():
        header += [label, "diff", *(["95% interval", "t", "df", "p"] if tested else [])]
        for row, record in zip(rows, records, strict=True):
            figures = {
                key.removeprefix(f"{measure}_"): value for key, value in record.items() if key.startswith(measure)
            }
            row.append(f"{figures['mean']:.2f}" + ("" if figures["sd"] is None else f" ± {figures['sd']:.2f}"))
            row.append(f"{figures['difference']:+.2f}" if "difference" in figures else "")
            if "p" in figures:
                row += [
                    _interval(figures),
                    f"{figures['t']:.2f}",
                    f"{figures['degrees_of_freedom']:.1f}",
                    f"{figures['p']:.3g}",
                ]
            elif tested:
                row += [""] * 4
    return [header, *rows]


def compare_predictions(
    examples: Sequence[Example], reader: DatasetReader, first: Path, second: Path, by_character: bool = False
) -> Table:
    answers = [read_predictions(path, examples, reader) for path in (first, second)]
    old, new = (score_answers(examples, each, by_character) for each in answers)
    passages = [example.context for example in examples]
    records, cells = [], [["", first.name, second.name, "diff", "95% interval", "p"]]
    for measure, label in _MEASURES.items():
        gains = [100 * (getattr(b, measure) - getattr(a, measure)) for a, b in zip(old, new, strict=True)]
        record = {"measure": measure, "first": averages(old)[measure], "second": averages(new)[measure]}
        record |= paired_bootstrap(gains, passages)._asdict()
        records.append(record)
        means = [f"{record[key]:.2f}" for key in ("first", "second")]
        cells.append([label, *means, f"{record['difference']:+.2f}", _interval(record), f"{record['p']:.3g}"])
    note = (
        f"A paired bootstrap over {len(set(passages)):,} passages. It covers the choice of questions, "
        "not the luck of training: for that, compare runs over several seeds."
    )
    return Table(records, cells, [note])


def _interval(figures: Json) -> str:
    return f"{figures['low']:+.2f} to {figures['high']:+.2f}"
