"""The docs' tables that set our speed beside that of peers, and of one way in beside another."""

from benchmarks.evidence.stored import Cells, benchmark

NAMES = {
    "builtin": "`builtin`",
    "distilbert_pair": "DistilBERT with `--skimmer builtin`",
    "careful": "`careful`",
    "distilbert": "DistilBERT",
    "roberta": "RoBERTa",
}
# Each row of the prediction table: its name, what it runs on, and the peer that it is set against.
_ROWS = {
    "roberta_torch": ("RoBERTa", "torch, fp32", None),
    "roberta": ("RoBERTa", "onnxruntime, int8", "roberta_torch"),
    "careful": ("`careful --always-answer`", "onnxruntime, int8", "roberta_torch"),
    "distilbert_torch": ("DistilBERT", "torch, fp32", None),
    "distilbert": ("DistilBERT", "onnxruntime, int8", "distilbert_torch"),
    "distilbert_pair": (NAMES["distilbert_pair"], "onnxruntime, int8", "distilbert_torch"),
    "allennlp": ("AllenNLP's BiDAF", "torch, fp32", None),
    "gated_bidaf": ("Gated BiDAF", "onnxruntime, fp32", "allennlp"),
    "builtin_torch": ("`builtin --backend torch`", "torch, fp32", "allennlp"),
    "builtin": ("`builtin`", "onnxruntime, fp32", "allennlp"),
    "builtin_int8": ("`builtin --precision int8`", "onnxruntime, int8", "allennlp"),
}


def _rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 20 else f"{rate:.1f}" if rate >= 1 else f"{rate:.2f}"


def _beside_its_peer(key: str, rates: dict[str, float]) -> str:
    peer = _ROWS[key][2]
    return f"{rates[key] / rates[peer]:.1f} times {_ROWS[peer][0]}" if peer else ""


def headline() -> Cells:
    measured = benchmark("prediction")["paragraphs"]
    rates, scores = measured["rates"], measured["scores"]
    rows = [["Model", "F1", "Questions a second", "Beside its peer"]]
    for key in ("builtin", "distilbert_pair", "careful"):
        peer = _ROWS[key][2]
        peers_f1 = f", which scores {scores[peer]['f1']:.1f}" if peer in scores else ""
        beside = _beside_its_peer(key, rates) + peers_f1
        rows.append([_ROWS[key][0], f"{scores[key]['f1']:.1f}", _rate(rates[key]), beside])
    return rows


def prediction() -> Cells:
    measured = benchmark("prediction")["paragraphs"]
    rates, scores = measured["rates"], measured["scores"]
    rows = [["Model", "Runs on", "F1", "Questions a second", "Beside its peer on torch"]]
    for key, (name, runs_on, _) in _ROWS.items():
        f1 = f"{scores[key]['f1']:.1f}" if key in scores else ""
        rows.append([name, runs_on, f1, _rate(rates[key]), _beside_its_peer(key, rates)])
    return rows


def articles() -> Cells:
    rates = benchmark("prediction")["articles"]["rates"]
    rows = [[*_ROWS[key][:2], _rate(rate), f"{rate / rates['roberta_torch']:,.1f}"] for key, rate in rates.items()]
    return [["Model", "Runs on", "Questions a second", "Times RoBERTa on torch"], *rows]


def cold_start() -> Cells:
    starts = benchmark("prediction")["cold_start"]
    names = {
        "builtin": "`mcrun predict builtin`",
        "careful": "`mcrun predict careful`",
        "import_torch": "`import torch`",
    }
    rows = [["Command", "Seconds", "Share of `import torch`", "Peak memory"]]
    for key, name in names.items():
        seconds, share = starts[key]["seconds"], starts[key]["seconds"] / starts["import_torch"]["seconds"]
        rows.append([name, f"{seconds:.2f}", f"{share:.2f}", f"{starts[key]['megabytes']:,.0f} MB"])
    return rows


def interfaces() -> Cells:
    rows = [["Model", "Text", "Questions", "`stream`", "`answer`", "`mcrun predict`", "Server"]]
    for key, by_text in benchmark("interfaces")["rates"].items():
        for text, each in by_text.items():
            rates = [_rate(each[way]) for way in ("stream", "call", "command", "server")]
            rows.append([NAMES[key], text.capitalize(), f"{each['questions']:,}", *rates])
    return rows


def training() -> Cells:
    measured = benchmark("training")
    peer, gigaflops = measured["allennlp"], measured["gigaflops"]
    rows = [
        ["Training", "Questions a second", "Times AllenNLP", "Share of the processor's peak matrix-multiply speed"],
        ["AllenNLP's BiDAF, fp32", f"{peer:.1f}", "1.0", ""],
    ]
    for precision, by_workers in measured["gated_bidaf"].items():
        for workers, rate in by_workers.items():
            share = (
                f"{rate * gigaflops['per_question'] / gigaflops[precision]:.0%} of {gigaflops[precision]:.0f} GFLOP/s"
            )
            rows.append(
                [f"Gated BiDAF, {precision}, `--workers {workers}`", f"{rate:.1f}", f"{rate / peer:.1f}", share]
            )
    return rows


TABLES = {table.__name__: table for table in (headline, prediction, articles, cold_start, interfaces, training)}
