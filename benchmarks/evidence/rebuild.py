"""Rebuilds the docs' plots, and their tables between `<!-- table: NAME -->` and `<!-- end -->`, from results/."""

import re

from mc_plugins.sources.files import write_text
from mc_plugins.reports import plots
from mc_plugins.reports.runs import validation_label
from mc_plugins.reports.tables import markdown_table
from benchmarks.evidence import benchmark_tables
from benchmarks.evidence import run_tables
from benchmarks.evidence.stored import RESULTS, benchmark, run

_ROOT = RESULTS.parent
_TABLES = benchmark_tables.TABLES | run_tables.TABLES
_PLACE = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled(page: str) -> str:
    return _PLACE.sub(lambda place: f"{place[1]}{_table(place[2])}\n{place[3]}", page)


def _table(name: str) -> str:
    try:
        return markdown_table(_TABLES[name]())
    except FileNotFoundError:
        return "Not measured."


def accuracy_against_speed() -> plots.Figure:
    speed, accuracy = benchmark("speed"), benchmark("accuracy")
    gated, distilbert = run("gated_bidaf").read("metrics.json"), benchmark("distilbert")["dev"]
    budget = "" if gated["finished"] else f",\nafter {gated['training_epochs']} of 12 epochs"
    points = {
        "builtin, int8": (speed["builtin"]["onnxruntime int8"], accuracy["dev_int8"]["f1"]),
        "builtin, fp32": (speed["builtin"]["torch fp32"], accuracy["dev"]["f1"]),
        f"gated BiDAF, fp32{budget}": (speed["gated_bidaf"]["torch fp32"], gated["best_validation_f1"]),
        "AllenNLP's BiDAF\n(BiDAF's published F1)": (speed["allennlp"]["predict_per_second"], 77.3),
        "DistilBERT, bf16": (max(speed["distilbert"].values()), distilbert["f1"]),
    }
    figure, (axes,) = plots.new_figure(width=7, height=4)
    for label, point in points.items():
        axes.scatter(*point, color="C0" if label.startswith(("builtin", "gated")) else "C1")
        axes.annotate(label, point, (0, 7), textcoords="offset points", ha="center", fontsize=8)
    axes.set(xscale="log", xlabel="questions a second", ylabel="F1 on SQuAD dev")
    axes.margins(0.15)
    return figure


def main() -> None:
    for page in (_ROOT / "README.md", *(_ROOT / "docs").glob("*.md")):
        write_text(page, filled(page.read_text(encoding="utf-8")))
    images = _ROOT / "docs" / "images"
    plots.save(accuracy_against_speed(), images / "speed.svg")
    epochs = {path.parent.name: run(path.parent.name).epochs() for path in sorted(RESULTS.glob("*/run.json"))}
    data = {name: validation_label(run(name).read("config.json")) for name in epochs}
    plots.save(plots.learning_curves(epochs, plots.looks_of(list(epochs)), data), images / "learning_curves.svg")


if __name__ == "__main__":
    main()
