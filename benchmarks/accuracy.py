"""What `builtin` scores: on dev, on articles it never saw, in int8, and far from home."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import DEV, record
from benchmarks.samples import on_whole_articles
from mc_plugins import Example
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import LoadedModel, load_model
from mc_plugins.inference.saving import export_model
from mc_plugins.scoring.metrics import averages
from mc_plugins.scoring.settings import Scoring
from mc_plugins.types import Json
from recipe.data import squad_articles

# Files in $MCRUN_DATA/formats, and the step between the questions used.
_ELSEWHERE = {
    "adversarial": ("adversarial_addonesent.hf.jsonl.gz", 1),
    "covid_qa": ("covidqa_200423.json.gz", 4),
    "xquad_de": ("xquad.de.json.gz", 1),
    "xquad_zh": ("xquad.zh.json.gz", 1),
}
_WHOLE_ARTICLE_STEP = 15


def scores(model: LoadedModel, examples: Sequence[Example], by_character: bool = False) -> Json:
    return run_evaluation(model.predictor, examples, Scoring(by_character=by_character)).official()


def main() -> None:
    keep_freed_memory()
    model = load_model("builtin")
    dev = model.data.examples(DEV)
    evaluation = run_evaluation(model.predictor, dev, Scoring())
    articles = on_whole_articles(dev)[::_WHOLE_ARTICLE_STEP]
    figures = {
        "dev": evaluation.metrics(),
        "dev_first_answer": averages(evaluation.scores(first_answer_only=True)),
        "held_out_articles": scores(model, squad_articles()[1]),
        "whole_article_retrieve_3": scores(load_model("builtin", {"decoding.retrieve": 3}), articles),
    }
    with tempfile.TemporaryDirectory() as folder:
        export_model("builtin", Path(folder), int8=True)
        figures["dev_int8"] = scores(load_model(folder), dev)
    for name, (file, step) in _ELSEWHERE.items():
        examples = model.data.examples(str(Path(os.environ["MCRUN_DATA"], "formats", file)))
        figures[name] = scores(model, examples[::step], by_character=name == "xquad_zh")
    record("accuracy", figures)


if __name__ == "__main__":
    main()
