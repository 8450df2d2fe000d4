"""Rebuilds the docs' plots and tables from results/.

`<!-- table: NAME -->` and `<!-- machine: BENCHMARK -->` mark what is filled in, up to the next `<!-- end -->`.
"""

import re

from benchmarks.evidence import (
    benchmark_tables,
    builtin_tables,
    document_tables,
    run_tables,
    speed_tables,
    two_stage_tables,
)
from benchmarks.evidence.stored import RESULTS, RUNS, benchmark, machine, run
from mc_plugins.errors import McError
from mc_plugins.reports import plots
from mc_plugins.reports.runs import find_runs, validation_label
from mc_plugins.reports.tables import markdown_table
from mc_plugins.sources.files import write_text

_ROOT = RESULTS.parent
_MODULES = (benchmark_tables, builtin_tables, document_tables, run_tables, speed_tables, two_stage_tables)
_TABLES = {name: table for module in _MODULES for name, table in module.TABLES.items()}
_PLACE = re.compile(r"(<!-- (table|machine): (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PUBLISHED_BIDAF_F1 = 77.3
_PEERS = {
    "roberta_torch": "RoBERTa,\ntorch",
    "distilbert_torch": "DistilBERT,\ntorch",
    "allennlp": "AllenNLP's BiDAF\n(published F1)",
}
_PLOTTED = _PEERS | {
    "roberta": "RoBERTa,\nint8",
    "careful": "careful",
    "distilbert": "DistilBERT,\nint8",
    "distilbert_pair": "DistilBERT with\n--skimmer builtin",
    "gated_bidaf": "gated BiDAF\n(F1 on all of dev)",
    "builtin": "builtin",
}


def filled(page: str) -> str:
    return _PLACE.sub(lambda place: f"{place[1]}{_content(place[2], place[3])}\n{place[4]}", page)


def _content(kind: str, name: str) -> str:
    return markdown_table(_TABLES[name]()) if kind == "table" else f"Measured on {machine(name)}."


def accuracy_against_speed() -> plots.Figure:
    measured = benchmark("prediction")["paragraphs"]
    f1 = {key: each["f1"] for key, each in measured["scores"].items()}
    f1 |= {"gated_bidaf": run("gated_bidaf").metrics().best_validation.f1, "allennlp": _PUBLISHED_BIDAF_F1}
    figure, (axes,) = plots.new_figure(width=7, height=4)
    for key, label in _PLOTTED.items():
        point = measured["rates"][key], f1[key]
        axes.scatter(*point, color="C1" if key in _PEERS else "C0")
        shift, side = (-6, "right") if key in _PEERS else (6, "left")
        axes.annotate(label, point, (shift, 0), textcoords="offset points", ha=side, va="center", fontsize=8)
    axes.set(xscale="log", xlabel="questions a second", ylabel="F1 on SQuAD dev")
    axes.margins(0.15)
    return figure


def learning_curves() -> plots.Figure:
    runs = {each.path.parent.name: each for each in find_runs([RUNS]) if each.path.name == "seed_13"}
    epochs = {name: each.epochs() for name, each in runs.items()}
    data = {name: validation_label(each) for name, each in runs.items()}
    return plots.learning_curves(epochs, plots.looks_of(list(runs)), data)


def main() -> None:
    """Nothing is written unless all of the evidence is there."""
    pages = {page: filled(page.read_text("utf-8")) for page in (_ROOT / "README.md", *(_ROOT / "docs").glob("*.md"))}
    figures = {"speed.svg": accuracy_against_speed(), "learning_curves.svg": learning_curves()}
    for page, text in pages.items():
        write_text(page, text)
    for name, figure in figures.items():
        plots.save(figure, _ROOT / "docs" / "images" / name)


if __name__ == "__main__":
    try:
        main()
    except (FileNotFoundError, McError) as error:
        raise SystemExit(f"error: evidence is missing: {error}") from error
