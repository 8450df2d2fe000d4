"""Training and prediction beside AllenNLP's BiDAF and DistilBERT, on the same questions in one run."""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from benchmarks.harness import CPU, DISTILBERT, MCRUN, best_seconds, dev_sample, measure, record, write_squad
from mc_plugins import Example
from mc_plugins.backends.cores import usable_cores
from mc_plugins.backends.hardware import choose_precision
from mc_plugins.data.text.tokenizers import SpacyTokenizer
from mc_plugins.types import Json

# What `mcrun` does for itself, as glibc's variables, to show how much of a ratio it accounts for.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
# The gated BiDAF's weights that each token of the passage, and of the question, passes through.
_PASSAGE_WEIGHTS, _QUESTION_WEIGHTS = 2_851_600, 402_400


def training_rate(data: Path, run: Path, precision: str, workers: int) -> float:
    """The second epoch of a throwaway run, when oneDNN has built its kernels."""
    changes = {
        "train_data_path": str(data),
        "validation_data_path": None,
        "training_filter": {"max_question_tokens": None, "max_answer_end": None},
        "featurizer.vectors.max_words": 1000,
        "trainer": {"num_epochs": 2, "train_sample": 0, "precision": precision},
    }
    options = ["-s", run, "--force", "-o", json.dumps(changes), "--workers", workers, "--device", "cpu"]
    measure([*MCRUN, "train", "gated_bidaf", *options])
    return json.loads((run / "metrics_epoch_1.json").read_text())["training_examples_per_second"]


def prediction_rates(model: object, data: Path, folder: Path, precisions: list[str]) -> Json:
    paths = {f"torch {precision}": (model, precision) for precision in precisions}
    for precision, options in (("fp32", []), ("int8", ["--int8"])):
        measure([*MCRUN, "export", model, folder / precision, *options])
        paths[f"onnxruntime {precision}"] = folder / precision, "fp32"
    return {name: prediction_rate(path, data, precision) for name, (path, precision) in paths.items()}


def prediction_rate(model: object, data: Path, precision: str) -> float:
    return float(measure([sys.executable, "-m", "benchmarks.prediction_rate", model, data, precision]).out)


def cold_start(exported: Path, folder: Path) -> Json:
    (one := folder / "one.jsonl").write_text('{"question": "When did it open?", "context": "It opened in 1932."}\n')
    commands = {"ours": [*MCRUN, "predict", exported, one], "imports": [sys.executable, "-c", "import torch, spacy"]}
    runs = {name: [measure(command) for _ in range(3)] for name, command in commands.items()}
    seconds = {f"{name}_seconds": statistics.median(run.seconds for run in each) for name, each in runs.items()}
    return seconds | {"megabytes": max(run.megabytes for run in runs["ours"])}


def gigaflops(examples: list[Example], precisions: list[str]) -> Json:
    """The work of training on a question, at six operations a weight and token, and the rate of a large product."""
    spans = SpacyTokenizer().spans
    weights = [len(spans(e.context)) * _PASSAGE_WEIGHTS + len(spans(e.question)) * _QUESTION_WEIGHTS for e in examples]
    figures = {"per_question": 6 * statistics.fmean(weights) / 1e9}
    for precision in precisions:
        x = torch.randn(2048, 2048).to(torch.bfloat16 if precision == "bf16" else torch.float32)
        # On some processors oneDNN's product is the faster one, and on others the BLAS's.
        products = (lambda x=x: x @ x, lambda x=x: torch._C._nn.mkldnn_linear(x.to_mkldnn(), x.to_mkldnn()))
        figures[precision] = 2 * 2048**3 / 1e9 / min(map(best_seconds, products))
    return figures


def one_round(allennlp: Path, data: Path, folder: Path, examples: list[Example]) -> Json:
    precisions = list(dict.fromkeys(["fp32", choose_precision("auto", CPU)]))
    peer = [allennlp / "bin" / "python", Path(__file__).parent / "allennlp" / "throughput.py", data]
    return {
        "questions": len(examples),
        "allennlp": json.loads(measure(peer).out),
        "allennlp_keeping_freed_memory": json.loads(measure(peer, _KEEP_FREED_MEMORY).out),
        "training": {
            precision: {n: training_rate(data, folder / "run", precision, n) for n in sorted({1, usable_cores()})}
            for precision in precisions
        },
        "gated_bidaf": prediction_rates(folder / "run", data, folder / "gated", precisions),
        "builtin": prediction_rates("builtin", data, folder / "builtin", precisions),
        "distilbert": {f"torch {each}": prediction_rate(DISTILBERT, data, each) for each in precisions},
        "cold_start": cold_start(folder / "builtin" / "fp32", folder),
        "gigaflops": gigaflops(examples, precisions),
    }


def medians(rounds: list[Any]) -> Any:
    if isinstance(rounds[0], dict):
        return {key: medians([each[key] for each in rounds]) for key in rounds[0]}
    return statistics.median(rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allennlp", type=Path, required=True, help="made by benchmarks/allennlp/install.sh")
    parser.add_argument("--questions", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3, help="each measures everything once; medians are reported")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, examples = Path(name), dev_sample(arguments.questions)
        data = write_squad(folder / "sample.json", examples)
        rounds = [one_round(arguments.allennlp, data, folder, examples) for _ in range(arguments.rounds)]
    record("speed", medians(rounds) | {"rounds": rounds})


if __name__ == "__main__":
    main()
