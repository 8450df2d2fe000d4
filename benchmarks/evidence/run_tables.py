"""The docs' tables that come from the runs in results/."""

from itertools import zip_longest

from benchmarks.evidence.collect import DEV_SCORES
from benchmarks.evidence.stored import Cells, benchmark, em_f1, run
from mc_plugins.config.jsonnet import load_config
from mc_plugins.reports.comparison import MEASURES, interval_cell
from mc_plugins.runs.folder import RunFolder

_BUDGET = ("Epochs trained", "Trained on")
_INITIAL = "papers/dmn_table3/initial_passes1"
_FAST_EPOCHS_SCORED_ON_DEV = (1, 2)


def _validation(folder: RunFolder) -> str:
    return em_f1(folder.metrics().best_validation)


def _always_answering(folder: RunFolder) -> str:
    """A run that learned to abstain was validated so, and has been scored once more."""
    has_evaluation = "always_answer" in folder.evaluations()
    return em_f1(folder.read("evaluations/always_answer.json")) if has_evaluation else _validation(folder)


def _dev_and_held_out(config: str) -> tuple[str, str]:
    return em_f1(run(config).read(DEV_SCORES)), _validation(run(config))


def _budget(config: str, folder: RunFolder) -> list[str]:
    epochs = f"{len(folder.epochs())} of {load_config(config)['trainer']['num_epochs']}"
    return [epochs, "{hardware}, {precision}".format_map(folder.record().setup)]


def paper2() -> Cells:
    published = [("bidaf", "trial_fp32", "67.95 / 77.54"), ("gated_bidaf", "seed_13", "68.34 / 77.76")]
    rows = [["Config", "Paper, mean of ten seeds", "Ours on dev", *_BUDGET]]
    for config, name, paper in published:
        folder = run(config, name)
        rows.append([f"`{config}`", paper, _validation(folder), *_budget(config, folder)])
    return rows


def drqa() -> Cells:
    folder = run("drqa", "trial_one_epoch")
    row = ["`drqa`", "69.5 / 78.8", _validation(folder), "{hardware}, {precision}".format_map(folder.record().setup)]
    return [["Config", "Paper", "Ours on dev, after one epoch", "Trained on"], row]


def gate_effect() -> Cells:
    gains = benchmark("gate_effect")
    rows = [["Measure", "Gained by the gate", "95% interval", "p"]]
    for measure, label in MEASURES.items():
        gain = gains[measure]
        rows.append([label, f"{gain['difference']:+.2f}", interval_cell(gain), f"{gain['p']:.2f}"])
    return rows


def paper2_epochs() -> Cells:
    runs = {
        "`bidaf`, fp32": run("bidaf", "trial_fp32"),
        "`gated_bidaf`, fp32": run("gated_bidaf", "trial_fp32"),
        "`gated_bidaf`, bf16": run("gated_bidaf"),
    }
    columns = [[em_f1(epoch.validation) for epoch in folder.epochs()] for folder in runs.values()]
    by_epoch = enumerate(zip_longest(*columns, fillvalue=""), start=1)
    return [["Epochs", *runs], *([str(number), *scores] for number, scores in by_epoch)]


def paper1() -> Cells:
    published = {
        "gru_baseline": ("GRU baseline", "32.25 / 44.73"),
        "dmn_gru": ("Memory reader (DMN-GRU v5)", "29.02 / 42.00"),
        "dmn_seq2seq": ("Memory with attention (DMN-Seq2Seq)", "28.90 / 43.18"),
        _INITIAL: ("The paper's first design", "3.00 / 9.24"),
        "dmn_gru_three_passes": ("Memory reader with three passes", "not in the paper"),
    }
    return _beside_paper_1("Model", published)


def baseline_changes() -> Cells:
    published = {
        "gru_baseline": ("None", "32.25 / 44.73"),
        "papers/dmn_table2/h100_keep100": ("No dropout", "25.06 / 37.86"),
        "papers/dmn_table2/h100_keep50": ("Dropout of 0.5, not 0.2", "19.80 / 30.79"),
        "papers/dmn_optimizer/sgd": ("SGD, not Adam", "as with Adam, but later"),
        "papers/dmn_data/full": ("No length limits", "about 40 F1, as with them"),
    }
    return _beside_paper_1("Change", published)


def _beside_paper_1(heading: str, published: dict[str, tuple[str, str]]) -> Cells:
    rows = [
        [what, f"`{config}`", paper, *_dev_and_held_out(config), *_budget(config, run(config))]
        for config, (what, paper) in published.items()
    ]
    return [[heading, "Config", "Paper", "Ours on dev", "Ours on the 5% split", *_BUDGET], *rows]


def span_limits() -> Cells:
    published = {
        "5": "33.47 / 44.44",
        "10": "32.25 / 44.73",
        "20": "30.46 / 43.89",
        "30": "29.08 / 42.67",
        "40": "27.97 / 41.61",
        "none": "not given",
    }
    limits = [("gru_baseline", limit, paper) for limit, paper in published.items()]
    limits += [(config, "none", "not given") for config in ("dmn_gru", "dmn_seq2seq", _INITIAL)]
    rows = [["Config", "M", "Paper", "Ours on dev", "Ours on the 5% split"]]
    for config, limit, paper in limits:
        scores = (em_f1(run(config).read(f"evaluations/{split}_M{limit}.json")) for split in ("dev", "holdout"))
        rows.append([f"`{config}`", limit, paper, *scores])
    return rows


def fast_trials() -> Cells:
    names = {
        "adam": "Self-attention; Adam at 0.003, batches of 32",
        "muon": "Self-attention; Muon at 0.004, batches of 64",
        "no_self_attention": "The same without self-attention",
        "early_attention": "The same with attention to the question before the first LSTM too",
    }
    rows = [[f"`trial_{name}`", text, _validation(run("fast", f"trial_{name}"))] for name, text in names.items()]
    return [["Trial", "Change", "Held-out EM / F1"], *rows]


def recipe_trials() -> Cells:
    names = {
        "gold": "Gold answers alone",
        "soft": "Soft targets from `careful`, at a temperature of 2",
        "self_attention": "Soft targets, and self-attention in place of the mix with the question's summary",
        "gate": "Soft targets, and paper 2's gate before the first attention",
        "memory": "Soft targets, and paper 1's memory with one pass before that mix",
        "mixture": "Soft targets, roughening, and as many questions again of the other kinds",
    }
    rows = [[f"`{name}`", text, _always_answering(run("builtin", f"trial_{name}"))] for name, text in names.items()]
    return [["Trial", "Change", "Held-out EM / F1"], *rows]


def fast_epochs() -> Cells:
    rows, folder = [["Epochs", "Held-out EM / F1", "Dev EM / F1"]], run("fast")
    dev = {epoch: em_f1(folder.read(f"evaluations/dev_epoch_{epoch}.json")) for epoch in _FAST_EPOCHS_SCORED_ON_DEV}
    return rows + [[str(each.epoch + 1), em_f1(each.validation), dev.get(each.epoch, "")] for each in folder.epochs()]


def builtin_epochs() -> Cells:
    rows = [[str(each.epoch + 1), em_f1(each.validation)] for each in run("builtin").epochs()]
    return [["Epochs", "Held-out EM / F1"], *rows]


def other_runs() -> Cells:
    covid = run("finetune", "trial_covidqa").metrics()
    interval = "95% interval {:.1f} to {:.1f}".format(*covid.test["f1_interval"])
    return [
        ["Model", "Data", "F1"],
        ["`builtin`", f"{covid.test['total']} test questions on COVID-QA papers", f"{covid.test['initial_f1']:.2f}"],
        [
            f"`builtin` after `mcrun finetune` for {covid.training_epochs} epochs",
            "The same",
            f"{covid.test['f1']:.2f} ({interval})",
        ],
    ]


TABLES = {
    table.__name__: table
    for group in (
        (paper2, gate_effect, paper2_epochs, drqa, paper1, baseline_changes, span_limits),
        (fast_trials, recipe_trials, fast_epochs, builtin_epochs, other_runs),
    )
    for table in group
}
