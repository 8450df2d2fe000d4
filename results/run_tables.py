"""The docs' tables that come from the runs in results/."""

from results.stored import Cells, benchmark, em_f1, run

_NOT_RUN = "not run"


def _scores(name: str, file: str, prefix: str = "") -> str:
    return em_f1(run(name).read(file), prefix) if (run(name).path / file).exists() else _NOT_RUN


def _budget(name: str) -> list[str]:
    """Epochs trained of those configured, and the minutes that they took."""
    if not run(name).is_run:
        return ["", ""]
    done, planned = len(run(name).epochs()), run(name).read("config.json")["trainer"]["num_epochs"]
    state = "" if run(name).read("metrics.json")["finished"] else ", unfinished"
    return [f"{done} of {planned}{state}", f"{run(name).read('run.json')['wall_seconds'] / 60:.0f}"]


def paper2() -> Cells:
    published = {"gated_bidaf": "68.34 / 77.76", "bidaf": "67.95 / 77.54"}
    rows = [
        [f"`{name}`", paper, _scores(name, "metrics.json", "best_validation_"), *_budget(name)]
        for name, paper in published.items()
    ]
    return [["Config", "Paper, mean of ten", "Dev EM / F1", "Epochs", "Minutes"], *rows]


def paper1() -> Cells:
    published = {
        "gru_baseline": "32.25 / 44.73",
        "dmn_gru": "29.02 / 42.00",
        "dmn_seq2seq": "28.90 / 43.18",
        "papers/dmn_table3/initial_passes1": "3.00 / 9.24",
        "dmn_gru_three_passes": "none",
    }
    rows = [["Config", "Paper", "Dev EM / F1", "On the 5% split", "Epochs", "Minutes"]]
    for config, paper in published.items():
        name = config.rpartition("/")[2]
        scores = _scores(name, "evaluations/dev.json"), _scores(name, "metrics.json", "best_validation_")
        rows.append([f"`{config}`", paper, *scores, *_budget(name)])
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
    covid, questions = run("finetuned_covidqa").read("metrics.json"), run("finetuned_covidqa").read("run.json")["data"]
    held_out = f"{questions['validation']['questions']} questions on held-out COVID-QA papers"
    return [
        ["Model", "Data", "EM / F1"],
        [
            "`hf://distilbert/distilbert-base-cased-distilled-squad`, in bf16",
            "SQuAD dev",
            em_f1(benchmark("distilbert")["dev"]),
        ],
        ["`builtin`", held_out, em_f1(covid, "initial_validation_")],
        [
            f"`builtin` after `mcrun finetune` for {covid['training_epochs']} epochs",
            "The same",
            em_f1(covid, "best_validation_"),
        ],
    ]


TABLES = {table.__name__: table for table in (paper2, paper1, fast_trials, fast_epochs, other_runs)}
