"""The rate and the F1 of each model beside its peers, from text to answer, on the same questions in one run.

The questions are cut into a few shares, and a model and its peer take turns on each, so that a slow spell of the
machine falls on both. Shares hold passages of like length, so a batch has no more padding than one from the whole.
"""

import argparse
import gc
import math
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import mc_plugins
from benchmarks.harness import DISTILBERT, MCRUN, ROBERTA, allennlp_rate, measure, record, records_of, write_squad
from benchmarks.samples import dev_articles, dev_paragraphs
from benchmarks.training import train_throwaway
from mc_plugins import Answerer, Example
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.types import Json

_TRANSFORMERS = {
    "roberta_torch": {"model": ROBERTA, "precision": "fp32"},
    "roberta": {"model": ROBERTA},
    "careful": {"model": "careful", "always_answer": True},
    "distilbert_torch": {"model": DISTILBERT, "precision": "fp32"},
    "distilbert": {"model": DISTILBERT},
    "distilbert_pair": {"model": DISTILBERT, "skimmer": "builtin"},
}
_RECURRENT = {
    "builtin_torch": {"model": "builtin", "backend": "torch"},
    "builtin": {"model": "builtin"},
    "builtin_int8": {"model": "builtin", "precision": "int8"},
}
_ON_ARTICLES = ("roberta_torch", "roberta", "careful")
_SHARES = 3
_ARTICLE_STEP = 1200  # RoBERTa takes over ten seconds for each question.
_WARM_UP, _WARM_UP_SECONDS = 128, 1
_COLD_STARTS = 7


def warm_up(reader: Answerer, examples: Sequence[Example]) -> None:
    """The first batches side by side open a session and claim memory, which is start-up and not rate."""
    began = time.perf_counter()
    for first in range(0, len(examples), _WARM_UP):
        list(reader.stream(records_of(examples[first : first + _WARM_UP])))
        if time.perf_counter() - began > _WARM_UP_SECONDS:
            return


def raced(
    readers: Mapping[str, Answerer],
    examples: Sequence[Example],
    allennlp: Callable[[Sequence[Example]], float] | None = None,
) -> Json:
    by_length = sorted(examples, key=lambda example: len(example.context))
    size = math.ceil(len(examples) / _SHARES)
    seconds: dict[str, float] = defaultdict(float)
    answers: dict[str, list[str]] = defaultdict(list)
    for first in range(0, len(examples), size):
        share = by_length[first : first + size]
        for name, reader in readers.items():
            began = time.perf_counter()
            answers[name] += [each.best.answer for each in reader.stream(records_of(share))]
            seconds[name] += time.perf_counter() - began
        if allennlp:
            seconds["allennlp"] += len(share) / allennlp(share)
    return {
        "questions": len(examples),
        "rates": {name: len(examples) / each for name, each in seconds.items()},
        "scores": {name: averages(score_answers(by_length, each)) for name, each in answers.items()},
    }


def cold_start(folder: Path) -> Json:
    (one := folder / "one.jsonl").write_text('{"question": "When did it open?", "context": "It opened in 1932."}\n')
    commands = {name: [*MCRUN, "predict", name, one] for name in ("builtin", "careful")}
    commands["import_torch"] = [sys.executable, "-c", "import torch"]
    rounds = [{name: measure(command) for name, command in commands.items()} for _ in range(_COLD_STARTS)]
    return {
        name: {
            "seconds": statistics.median(each[name].seconds for each in rounds),
            "megabytes": max(each[name].megabytes for each in rounds),
        }
        for name in commands
    }


def warmed_up(models: Mapping[str, Json]) -> dict[str, Answerer]:
    readers = {name: mc_plugins.load(**options, device="cpu") for name, options in models.items()}
    examples = untimed()
    for reader in readers.values():
        warm_up(reader, examples)
    gc.freeze()  # Or one model's turn pays for a collection that walks the objects of all the others.
    return readers


def untimed() -> list[Example]:
    timed = {example.context for example in dev_paragraphs()}
    return [example for example in dev_paragraphs(step=7) if example.context not in timed]


def recurrent_race(environment: Path, folder: Path) -> Json:
    def allennlp(share: Sequence[Example]) -> float:
        return allennlp_rate(environment, write_squad(folder / "share.json", share), "predict")

    train_throwaway(write_squad(folder / "few.json", untimed()[:_WARM_UP]), folder / "run", epochs=1)
    figures = raced(warmed_up(_RECURRENT | {"gated_bidaf": {"model": folder / "run"}}), dev_paragraphs(), allennlp)
    del figures["scores"]["gated_bidaf"]  # Its weights are as good as random.
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allennlp", type=Path, required=True, help="made by benchmarks/allennlp/install.sh")
    arguments = parser.parse_args()
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as name:
        recurrent = recurrent_race(arguments.allennlp, Path(name))
        readers = warmed_up(_TRANSFORMERS)
        starts = cold_start(Path(name))  # By now `careful` has been downloaded and converted.
    paragraphs = raced(readers, dev_paragraphs())
    for key in ("rates", "scores"):
        paragraphs[key] |= recurrent[key]
    on_articles = {name: readers[name] for name in _ON_ARTICLES} | warmed_up({"builtin": _RECURRENT["builtin"]})
    articles = raced(on_articles, dev_articles(_ARTICLE_STEP))
    del articles["scores"]  # Too few to tell anything; `benchmarks.careful` has more.
    record("prediction", {"paragraphs": paragraphs, "articles": articles, "cold_start": starts})


if __name__ == "__main__":
    main()
