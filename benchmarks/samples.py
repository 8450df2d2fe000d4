"""The questions on which models are compared. All are spread evenly over their files."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import DEV
from mc_plugins import Example
from mc_plugins.data.readers.labelled import read_dataset


def dev_paragraphs(step: int = 5) -> list[Example]:
    """Whole paragraphs of SQuAD dev, with all their questions."""
    examples = read_dataset(DEV).examples
    chosen = set(list(dict.fromkeys(example.context for example in examples))[::step])
    return [example for example in examples if example.context in chosen]


def dev_articles(step: int = 100) -> list[Example]:
    return on_whole_articles(read_dataset(DEV).examples)[::step]


def squad2(step: int = 4) -> list[Example]:
    return read_dataset(Path(os.environ["MCRUN_DATA"], "formats", "squad2_dev_half_cs224n.json.gz")).examples[::step]


def on_whole_articles(examples: Sequence[Example]) -> list[Example]:
    articles: dict[str | None, dict[str, None]] = {}
    for example in examples:
        articles.setdefault(example.title, {})[example.context] = None
    texts = {title: "\n\n".join(paragraphs) for title, paragraphs in articles.items()}
    return [dataclasses.replace(example, context=texts[example.title]) for example in examples]
