"""The docs' tables that come from results/benchmarks/."""

from benchmarks.evidence.stored import Cells, benchmark, em_f1


def memory_loop() -> Cells:
    rates = benchmark("memory_loop")["rates"]
    rows = [
        [name, f"{r['plain']:.0f}", f"{r['ours']:.0f}", f"{r['ours'] / r['plain']:.1f}"] for name, r in rates.items()
    ]
    return [["Precision", "Plain loop, rows a second", "`EpisodicMemory`", "Ratio"], *rows]


def scaling() -> Cells:
    names = {
        "document": "`ask builtin` on 50,000 words",
        "predict": "`predict builtin` on SQuAD dev as JSON lines",
        "prepare": "Preparing that many questions for `gated_bidaf`",
    }
    rows = [["Task", "Once", "Ten times the input", "Time", "Memory"]]
    for key, name in names.items():
        small, large = benchmark("scaling")[key].values()
        usage = [f"{each['seconds']:.1f} s, {each['megabytes']:,.0f} MB" for each in (small, large)]
        rows.append([name, *usage, *(f"{large[unit] / small[unit]:.2f} times" for unit in ("seconds", "megabytes"))])
    return rows


def serving() -> Cells:
    load = benchmark("serving")
    rate, offline = load["requests_per_second"], load["predict_per_second"]
    return [
        [f"`{load['model']}`, {load['clients']} clients, {load['requests']:,} requests", "Figure"],
        ["Errors", str(load["errors"])],
        ["Answers that differ from those of `predict`", str(load["changed_answers"])],
        ["Requests a second", f"{rate:.0f}, which is {rate / offline:.0%} of `predict`'s {offline:.0f}"],
        ["Median and 99th-percentile latency", f"{load['median_ms']:.0f} ms, {load['p99_ms']:.0f} ms"],
        ["Memory before and after", f"{load['megabytes_before']:.0f} MB, {load['megabytes_after']:.0f} MB"],
    ]


def kills() -> Cells:
    result = benchmark("kill_and_recover")
    return [
        ["SIGKILLs at random moments", "Epochs trained between them", "Archive, checkpoint and metrics"],
        [
            str(result["kills"]),
            str(result["epochs_trained_between_kills"]),
            "Identical" if result["identical"] else "Different",
        ],
    ]


def forgetting() -> Cells:
    names = {"builtin": "`builtin`", "without_pull": "Fine-tuned without the pull", "default": "Fine-tuned by default"}
    scores = benchmark("forgetting")
    rows = [[name, f"{scores[key]['new_forms']:.1f}", f"{scores[key]['dev']:.1f}"] for key, name in names.items()]
    return [["Model", "F1 on new forms", "F1 on SQuAD dev"], *rows]


def ensemble() -> Cells:
    return [
        ["Model", "Dev EM / F1"],
        *([name.capitalize(), em_f1(each)] for name, each in benchmark("ensemble")["dev"].items()),
    ]


TABLES = {table.__name__: table for table in (memory_loop, scaling, serving, kills, forgetting, ensemble)}
