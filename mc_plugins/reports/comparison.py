"""The papers' tables: runs grouped by config and tested against a baseline."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from mc_plugins.data.readers import DatasetReader
from mc_plugins.data.readers.answers.predictions import read_predictions
from mc_plugins.errors import ConfigError, near_miss
from mc_plugins.reports.run_results import grouped_results
from mc_plugins.reports.runs import find_runs
from mc_plugins.reports.tables import Table
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.scoring.significance import paired_gains, welch
from mc_plugins.types import Example, Json

MEASURES = {"exact_match": "EM", "f1": "F1"}
_ENOUGH_SEEDS = 5


def compare_runs(paths: Sequence[Path], baseline: str | None = None, evaluation: str | None = None) -> Table:
    groups, notes = grouped_results(find_runs(paths), evaluation)
    if baseline is not None and baseline not in groups:
        raise ConfigError(f"--baseline {baseline}: no such row{near_miss(baseline, groups)} Rows: {', '.join(groups)}.")
    baseline = baseline or next((name for name in groups if name == "baseline"), next(iter(groups)))
    records = []
    for name in sorted(groups, key=lambda name: name != baseline):
        record: Json = {"name": name, "runs": len(groups[name]), "data": groups[name][0].data}
        for measure in MEASURES:
            values, against = ([getattr(result.scores, measure) for result in groups[key]] for key in (name, baseline))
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


def _run_cells(records: list[Json]) -> list[list[str]]:
    tested = any("f1_p" in record or "exact_match_p" in record for record in records)
    header = ["", "runs"]
    rows = [[record["name"], str(record["runs"])] for record in records]
    for measure, label in MEASURES.items():
        header += [label, "diff", *(["95% interval", "t", "df", "p"] if tested else [])]
        for row, record in zip(rows, records, strict=True):
            figures = {
                key.removeprefix(f"{measure}_"): value for key, value in record.items() if key.startswith(measure)
            }
            row.append(f"{figures['mean']:.2f}" + ("" if figures["sd"] is None else f" ± {figures['sd']:.2f}"))
            row.append(f"{figures['difference']:+.2f}" if "difference" in figures else "")
            if "p" in figures:
                row += [
                    interval_cell(figures),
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
    gains = paired_gains(old, new, passages)
    records, cells = [], [["", first.name, second.name, "diff", "95% interval", "p"]]
    for measure, label in MEASURES.items():
        record = {"measure": measure, "first": averages(old)[measure], "second": averages(new)[measure]}
        record |= gains[measure]._asdict()
        records.append(record)
        means = [f"{record[key]:.2f}" for key in ("first", "second")]
        cells.append([label, *means, f"{record['difference']:+.2f}", interval_cell(record), f"{record['p']:.3g}"])
    note = (
        f"A paired bootstrap over {len(set(passages)):,} passages. It covers the choice of questions, "
        "not the luck of training: for that, compare runs over several seeds."
    )
    return Table(records, cells, [note])


def interval_cell(figures: Json) -> str:
    return f"{figures['low']:+.2f} to {figures['high']:+.2f}"
