"""Questions a second through each way in, for each model, on a sentence, a paragraph and a book."""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import mc_plugins
from benchmarks.harness import DEV, DISTILBERT, MCRUN, ROBERTA, best_seconds, measure, record, records_of
from benchmarks.http_load import load, served
from mc_plugins import Answerer
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.text.sentences import sentence_spans
from mc_plugins.types import Json

_MODELS = {
    "builtin": ("builtin", None),
    "distilbert_pair": (DISTILBERT, "builtin"),
    "careful": ("careful", None),
    "distilbert": (DISTILBERT, None),
    "roberta": (ROBERTA, None),
}
_TOO_SLOW_FOR_A_BOOK = ("distilbert", "roberta")
_MOST_QUESTIONS, _FEWEST_QUESTIONS = 2000, 4
_BOOK_WORDS = 100_000


def texts() -> dict[str, list[Json]]:
    """Dev questions in random order, each asked of the sentence with its answer, its paragraph, or much of dev."""
    dev = read_dataset(DEV).examples
    examples = random.Random(0).sample(dev, 2 * _MOST_QUESTIONS)
    sentences = []
    for each in examples:
        start, end = next(span for span in sentence_spans(each.context) if each.answers[0].start < span[1])
        sentences.append({"question": each.question, "context": each.context[start:end]})
    book = " ".join("\n\n".join(dict.fromkeys(each.context for each in dev)).split(" ")[:_BOOK_WORDS])
    in_book = [{"question": each.question, "context": book} for each in examples[:200] if each.context in book]
    return {"sentence": sentences, "paragraph": records_of(examples), "book": in_book}


def affordable(reader: Answerer, records: Sequence[Json], seconds: float) -> Sequence[Json]:
    """As many as `stream` answers in about that time. It is tried on others, which also warms it up."""
    list(reader.stream(records[-1:]))
    count = 1
    while (taken := best_seconds(lambda n=count: list(reader.stream(records[-n:])), repeats=1)) < seconds / 10:
        count *= 2
    return records[: min(_MOST_QUESTIONS, max(_FEWEST_QUESTIONS, round(seconds * count / taken)))]


def rates(reader: Answerer, arguments: Sequence[str], port: int, records: Sequence[Json]) -> Json:
    bodies = [json.dumps(each).encode() for each in records]
    seconds = {
        "stream": best_seconds(lambda: list(reader.stream(records)), repeats=1),
        "call": best_seconds(lambda: [reader.answer(**each) for each in records], repeats=1),
    }
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "questions.jsonl")).write_bytes(b"\n".join(bodies))
        seconds["command"] = measure([*MCRUN, "predict", *arguments, path, "--device", "cpu"]).seconds
    asyncio.run(load(port, bodies[:2]))
    began = time.perf_counter()
    statuses = {status for _, status, _ in asyncio.run(load(port, bodies))}
    seconds["server"] = time.perf_counter() - began
    if statuses != {200}:
        raise SystemExit(f"the server answered with {statuses}")
    return {"questions": len(records)} | {name: len(records) / each for name, each in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="about how long to spend on each figure")
    seconds, inputs, figures = parser.parse_args().seconds, texts(), {}
    for name, (model, skimmer) in _MODELS.items():
        reader = mc_plugins.load(model, skimmer=skimmer, device="cpu")
        arguments = [model, "--skimmer", skimmer] if skimmer else [model]
        with served(*arguments) as (port, _):
            figures[name] = {
                size: rates(reader, arguments, port, affordable(reader, records, seconds))
                for size, records in inputs.items()
                if size != "book" or name not in _TOO_SLOW_FOR_A_BOOK
            }
    record("interfaces", {"rates": figures})


if __name__ == "__main__":
    main()
