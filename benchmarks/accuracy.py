"""What `builtin` scores: on dev, on articles it never saw, on whole articles, in int8, and far from home."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import DEV, TRAIN, record
from benchmarks.samples import on_whole_articles
from mc_plugins import Example
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.inference.evaluation import run_evaluation
from mc_plugins.inference.loading import LoadedModel, load_model
from mc_plugins.inference.saving import export_model
from mc_plugins.scoring.metrics import averages
from mc_plugins.scoring.settings import Scoring
from mc_plugins.types import Json

# Files in $MCRUN_DATA/formats, and the step between the questions used. Those that are not there are left out.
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
        "held_out_articles": scores(model, model.data.examples(TRAIN, holdout=True)),
        "paragraph": averages(evaluation.scores()[::_WHOLE_ARTICLE_STEP]),
        "whole_article": scores(model, articles),
        "whole_article_retrieve_3": scores(load_model("builtin", {"decoding.retrieve": 3}), articles),
    }
    exports = {"dev_int8": (True, None), "dev_int8_tables": (False, "int8")}
    for name, (int8, storage) in exports.items():
        with tempfile.TemporaryDirectory() as folder:
            export_model("builtin", Path(folder), int8, storage)
            figures[name] = scores(load_model(folder), dev)
    for name, (file, step) in _ELSEWHERE.items():
        if (path := Path(os.environ.get("MCRUN_DATA", ""), "formats", file)).exists():
            figures[name] = scores(model, model.data.examples(str(path))[::step], by_character=name == "xquad_zh")
    record("accuracy", figures)


if __name__ == "__main__":
    main()
