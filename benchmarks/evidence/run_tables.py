"""The docs' tables that come from the runs in results/."""

from benchmarks.evidence.stored import Cells, benchmark, em_f1, run

_NOT_RUN = "not run"
_DEV = "evaluations/dev.json"
_BUDGET = ("Epochs", "Minutes", "Trained on")


def _scores(name: str, file: str, prefix: str = "") -> str:
    return em_f1(run(name).read(file), prefix) if (run(name).path / file).exists() else _NOT_RUN


def _dev_and_held_out(name: str) -> tuple[str, str]:
    return _scores(name, _DEV), _scores(name, "metrics.json", "best_validation_")


def _budget(name: str, stop: str = "unfinished") -> list[str]:
    """Epochs trained of those configured, the minutes that they took, and on what. `stop` says why there are fewer."""
    if not run(name).is_run:
        return ["", "", ""]
    done, planned = len(run(name).epochs()), run(name).read("config.json")["trainer"]["num_epochs"]
    state = "" if run(name).read("metrics.json")["finished"] else f", {stop}"
    record = run(name).read("run.json")
    hardware = "{hardware}, {precision}".format_map(record["setup"])
    return [f"{done} of {planned}{state}", f"{record['wall_seconds'] / 60:.0f}", hardware]


def paper2() -> Cells:
    published = {"gated_bidaf": "68.34 / 77.76", "bidaf": "67.95 / 77.54"}
    rows = [
        [f"`{name}`", paper, _scores(name, "metrics.json", "best_validation_"), *_budget(name)]
        for name, paper in published.items()
    ]
    return [["Config", "Paper, mean of ten", "Dev EM / F1", *_BUDGET], *rows]


def precisions() -> Cells:
    """Dev scores of the same config and seed, for the epochs that both runs have."""
    pairs = zip(run("gated_bidaf").epochs(), run("gated_bidaf_fp32").epochs(), strict=False)
    rows = [[str(pair[0]["epoch"] + 1), *(em_f1(metrics, "validation_") for metrics in pair)] for pair in pairs]
    return [["Epochs", "bf16", "fp32"], *rows]


def paper1() -> Cells:
    # The paper's scores, and the range of dev F1 in which a run may stop early.
    published = {
        "gru_baseline": ("32.25 / 44.73", 44, 100),
        "dmn_gru": ("29.02 / 42.00", 42, 100),
        "dmn_seq2seq": ("28.90 / 43.18", 42, 100),
        "papers/dmn_table3/initial_passes1": ("3.00 / 9.24", 0, 15),
        "dmn_gru_three_passes": ("none", 100, 100),
    }
    rows = [["Config", "Paper", "Dev EM / F1", "On the 5% split", *_BUDGET]]
    for config, (paper, low, high) in published.items():
        name = config.rpartition("/")[2]
        scores = _dev_and_held_out(name)
        has_met = scores[0] != _NOT_RUN and low <= run(name).read(_DEV)["f1"] < high
        rows.append(
            [f"`{config}`", paper, *scores, *_budget(name, "stopped at its target" if has_met else "unfinished")]
        )
    return rows


def baseline_changes() -> Cells:
    published = {
        "gru_baseline": ("None", "32.25 / 44.73"),
        "papers/dmn_table2/h100_keep100": ("No dropout", "25.06 / 37.86"),
        "papers/dmn_table2/h100_keep50": ("Keep rate 0.5, not 0.8", "19.80 / 30.79"),
        "papers/dmn_optimizer/sgd": ("SGD, not Adam", "as with Adam, but later"),
        "papers/dmn_data/full": ("No 400/30 length limits", "about 40 F1, as with them"),
    }
    rows = [["Config", "Change", "Paper", "Dev EM / F1", "On the 5% split", *_BUDGET]]
    for config, (change, paper) in published.items():
        name = config.rpartition("/")[2]
        rows.append([f"`{config}`", change, paper, *_dev_and_held_out(name), *_budget(name, "reduced budget")])
    return rows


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
    limits += [(name, "none", "not given") for name in ("dmn_gru", "dmn_seq2seq", "initial_passes1")]
    rows = [["Run", "M", "Paper", "Dev EM / F1", "On the 5% split"]]
    for name, limit, paper in limits:
        scores = (_scores(name, f"evaluations/{split}_M{limit}.json") for split in ("dev", "holdout"))
        rows.append([f"`{name}`", limit, paper, *scores])
    return rows


def fast_trials() -> Cells:
    names = {
        "adam": "Self-attention; Adam at 0.003, batches of 32",
        "muon": "Self-attention; Muon at 0.004, batches of 64",
        "no_self_attention": "The same without self-attention",
        "early_attention": "The same with attention to the question before the first LSTM too",
    }
    rows = [
        [f"`{name}`", text, _scores(f"fast_trials/{name}", "metrics.json", "best_validation_")]
        for name, text in names.items()
    ]
    return [["Trial", "Change", "Held-out EM / F1"], *rows]


def fast_epochs() -> Cells:
    rows, seconds = [["Epochs", "Minutes of training", "Held-out EM / F1", "Dev EM / F1"]], 0.0
    for metrics in run("fast").epochs():
        seconds += metrics["training_seconds"]
        dev = _scores("fast", f"evaluations/dev_epoch_{metrics['epoch']}.json")
        rows.append(
            [str(metrics["epoch"] + 1), f"{seconds / 60:.0f}", em_f1(metrics, "validation_"), dev.replace(_NOT_RUN, "")]
        )
    return rows


def other_runs() -> Cells:
    covid = run("finetuned_covidqa").read("metrics.json")
    test, distilbert = covid["test"], benchmark("distilbert")["dev"]
    interval = "95% interval {:.1f} to {:.1f}".format(*test["f1_interval"])
    return [
        ["Model", "Data", "F1"],
        ["`hf://distilbert/distilbert-base-cased-distilled-squad`, in bf16", "SQuAD dev", f"{distilbert['f1']:.2f}"],
        ["`builtin`", f"{test['total']} test questions on COVID-QA papers", f"{test['initial_f1']:.2f}"],
        [
            f"`builtin` after `mcrun finetune` for {covid['training_epochs']} epochs",
            "The same",
            f"{test['f1']:.2f} ({interval})",
        ],
    ]


TABLES = {
    table.__name__: table
    for table in (paper2, precisions, paper1, baseline_changes, span_limits, fast_trials, fast_epochs, other_runs)
}
