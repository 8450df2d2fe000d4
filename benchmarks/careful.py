"""What `careful` scores, beside RoBERTa's scores on the same questions from `benchmarks.roberta`."""

import statistics
from collections.abc import Sequence

from benchmarks import samples
from benchmarks.evidence.stored import benchmark
from benchmarks.harness import record
from mc_plugins import Example
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import load_model
from mc_plugins.inference.predictor import Predictor
from mc_plugins.scoring.settings import Scoring
from mc_plugins.scoring.significance import paired_bootstrap
from mc_plugins.types import Json


def beside_roberta(predictor: Predictor, examples: Sequence[Example], name: str) -> Json:
    evaluation = run_evaluation(predictor, examples, Scoring())
    stored = benchmark("roberta")[name]
    theirs = [stored[str(example.id)] for example in examples]
    differences = [score.f1 - other for score, other in zip(evaluation.scores(), theirs, strict=True)]
    difference = paired_bootstrap(differences, [example.context for example in examples])
    return evaluation.metrics() | {"roberta_f1": statistics.fmean(theirs), "difference": difference._asdict()}


def main() -> None:
    keep_freed_memory()
    careful = load_model("careful").predictor
    figures = {
        "articles": beside_roberta(careful.with_decoding(threshold=None), samples.dev_articles(), "articles"),
        "squad2": beside_roberta(careful, samples.squad2(), "squad2"),
        "abstaining_on_dev": run_evaluation(careful, samples.dev_paragraphs(), Scoring()).metrics(),
    }
    record("careful", figures)


if __name__ == "__main__":
    main()
