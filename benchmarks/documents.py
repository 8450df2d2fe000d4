"""Indexing and asking SQuAD's articles as a folder of text files, once and ten times over."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import bm25s

import mc_plugins
from benchmarks.harness import DEV, MCRUN, TRAIN, best_seconds, measure, record
from benchmarks.samples import dev_paragraphs, on_whole_articles
from mc_plugins import Example
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.types import Json

_COPIES = 10
_QUESTION = "Which NFL team represented the AFC at Super Bowl 50?"
_PAGE = "bundled://tides.txt"
_DOCUMENTS_FOR_EXTRACT = 100
_FIELDS = (
    "Who founded it?",
    "When was it founded?",
    "Where is it?",
    "How many people live there?",
    "What is it called?",
)


def write_articles(folder: Path) -> list[str]:
    """A file for each article. Returns their paragraphs."""
    examples = [example for path in (TRAIN, DEV) for example in read_dataset(path).examples]
    folder.mkdir()
    for title, text in {each.title: each.context for each in on_whole_articles(examples)}.items():
        (folder / f"{str(title).replace('/', '_')}.txt").write_text(text, encoding="utf-8")
    return list(dict.fromkeys(example.context for example in examples))


def labelled(examples: list[Example]) -> list[Json]:
    return [{"question": each.question, "answers": [text for text, _ in each.answers or ()]} for each in examples]


def fastest(*arguments: object, before: Path | None = None) -> Json:
    """Of three cold starts. `before` is deleted before each."""
    runs = []
    for _ in range(3):
        if before:
            before.unlink(missing_ok=True)
        runs.append(measure([*MCRUN, *arguments]))
    return {"seconds": min(run.seconds for run in runs), "megabytes": min(run.megabytes for run in runs)}


def speed(scratch: Path, paragraphs: list[str]) -> Json:
    once, many = scratch / "articles", scratch / "copies"
    for copy in range(_COPIES):
        shutil.copytree(once, many / str(copy))
    figures: Json = {
        "bm25s": best_seconds(
            lambda: bm25s.BM25().index(bm25s.tokenize(paragraphs, show_progress=False), show_progress=False)
        ),
        "ask_page": fastest("ask", "builtin", _QUESTION, _PAGE),
        "ask_folder": fastest("ask", "builtin", _QUESTION, once),
    }
    for name, folder in (("once", once), ("ten_times", many)):
        index = scratch / f"{name}.index"
        figures[name] = {
            "index": fastest("index", folder, "--output", index, before=index),
            "update": fastest("index", folder, "--output", index),
            "ask": fastest("ask", "builtin", _QUESTION, index),
            "index_megabytes": os.path.getsize(index) / 1e6,
        }
        questions = labelled(dev_paragraphs(step=25))
        seconds = best_seconds(lambda: mc_plugins.evaluate("builtin", questions, index=index), 1)  # noqa: B023
        figures[name]["questions_per_second"] = len(questions) / seconds
    files = sorted(once.iterdir())[:_DOCUMENTS_FOR_EXTRACT]
    seconds = best_seconds(lambda: mc_plugins.extract("builtin", files, _FIELDS), 1)
    return figures | {"fields_per_second": len(files) * len(_FIELDS) / seconds}


def accuracy(scratch: Path) -> Json:
    mc_plugins.index(scratch / "articles", index := scratch / "once.index")
    questions, figures = labelled(dev_paragraphs()), {}
    for model in ("builtin", "careful"):
        scores = mc_plugins.evaluate(model, questions, index=index, always_answer=True)
        figures[model] = {key: scores[key] for key in ("exact_match", "f1", "total")}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "accuracy"])
    part = parser.parse_args().part
    with tempfile.TemporaryDirectory() as scratch:
        paragraphs = write_articles(Path(scratch, "articles"))
        record(f"documents_{part}", speed(Path(scratch), paragraphs) if part == "speed" else accuracy(Path(scratch)))


if __name__ == "__main__":
    main()
