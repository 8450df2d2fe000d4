"""Training the gated BiDAF beside AllenNLP's BiDAF, on the same questions in one run."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import torch

from benchmarks.harness import CPU, MCRUN, allennlp_rate, best_seconds, measure, record, write_squad
from benchmarks.samples import dev_paragraphs
from mc_plugins import Example
from mc_plugins.backends.cores import usable_cores
from mc_plugins.backends.hardware import choose_precision
from mc_plugins.data.text.tokenizers import SpacyTokenizer
from mc_plugins.types import Json

# The gated BiDAF's weights that each token of the passage, and of the question, passes through.
_PASSAGE_WEIGHTS, _QUESTION_WEIGHTS = 2_851_600, 402_400


def train_throwaway(data: Path, run: Path, epochs: int, *options: object) -> None:
    changes = {
        "train_data_path": str(data),
        "validation_data_path": None,
        "training_filter": {"max_question_tokens": None, "max_answer_end": None},
        "featurizer.vectors.max_words": 1000,
        "trainer": {"num_epochs": epochs, "train_sample": 0},
    }
    measure(
        [*MCRUN, "train", "gated_bidaf", "-s", run, "--force", "-o", json.dumps(changes), "--device", "cpu", *options]
    )


def training_rate(data: Path, run: Path, precision: str, workers: int) -> float:
    """That of the second epoch, when oneDNN has built its kernels."""
    train_throwaway(data, run, 2, "--precision", precision, "--workers", workers)
    return json.loads((run / "metrics_epoch_1.json").read_text())["training_examples_per_second"]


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allennlp", type=Path, required=True, help="made by benchmarks/allennlp/install.sh")
    arguments = parser.parse_args()
    examples, precisions = dev_paragraphs(), list(dict.fromkeys(["fp32", choose_precision("auto", CPU)]))
    with tempfile.TemporaryDirectory() as folder:
        data, run = write_squad(Path(folder, "sample.json"), examples), Path(folder, "run")
        figures = {
            "questions": len(examples),
            "allennlp": allennlp_rate(arguments.allennlp, data, "train"),
            "gated_bidaf": {
                precision: {n: training_rate(data, run, precision, n) for n in sorted({1, usable_cores()})}
                for precision in precisions
            },
            "gigaflops": gigaflops(examples, precisions),
        }
    record("training", figures)


if __name__ == "__main__":
    main()
