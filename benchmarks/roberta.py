"""RoBERTa's F1 on each question that `benchmarks.careful` compares. It reads all of each text, on torch in fp32."""

from benchmarks import samples
from benchmarks.harness import ROBERTA, record
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.backends.runtime import Runtime
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.scoring.settings import Scoring


def main() -> None:
    keep_freed_memory()
    predictor = load_model(ROBERTA, runtime=Runtime(precision="fp32", batch_size=8)).predictor
    figures = {}
    for name, examples, threshold in (("squad2", samples.squad2(), 0.0), ("articles", samples.dev_articles(), None)):
        scores = run_evaluation(predictor.with_decoding(threshold=threshold), examples, Scoring()).scores()
        figures[name] = {example.id: round(score.f1, 4) for example, score in zip(examples, scores, strict=True)}
    record("roberta", figures)


if __name__ == "__main__":
    main()
