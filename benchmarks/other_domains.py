"""Labelled questions from outside SQuAD, on which neither `builtin` nor the hub's SQuAD models were trained.

The files are in `$MCRUN_DATA/more`. The long texts and the unanswerable questions are generated from them.
"""

import dataclasses
import os
import random
from pathlib import Path

from benchmarks.samples import on_whole_articles
from mc_plugins import Example
from mc_plugins.data.readers.labelled import read_dataset
from recipe.data import without_its_answer

_QUESTIONS = {"nq_dev": 600, "quoref_dev": 200, "fairytaleqa": 350, "tweetqa": 150}
_LONG_TEXTS, _UNANSWERABLE = 200, 400
_PASSAGES_IN_A_LONG_TEXT = 30
_LONGEST_ANSWER_WORDS = 12


def held_out() -> dict[str, list[Example]]:
    rng, folder = random.Random(0), Path(os.environ["MCRUN_DATA"], "more")
    sets = {name: read_dataset(folder / f"{name}.json.gz").examples for name in _QUESTIONS}
    short = {name: [each for each in examples if _has_a_short_answer(each)] for name, examples in sets.items()}
    paragraphs = [_as_a_sentence(each) for name, count in _QUESTIONS.items() for each in rng.sample(short[name], count)]
    encyclopedia = [each.context for each in sets["nq_dev"]]
    long_texts = []
    for example in rng.sample(short["nq_dev"], _LONG_TEXTS // 2):
        texts = rng.sample(encyclopedia, _PASSAGES_IN_A_LONG_TEXT)
        texts.insert(rng.randrange(len(texts)), example.context)
        long_texts.append(dataclasses.replace(_as_a_sentence(example), context="\n\n".join(texts)))
    stories = [each for each in on_whole_articles(sets["fairytaleqa"]) if _has_a_short_answer(each)]
    long_texts += rng.sample(stories, _LONG_TEXTS // 2)
    unanswerable = [each for each in map(without_its_answer, rng.sample(paragraphs, len(paragraphs))) if each]
    return {"paragraphs": paragraphs, "long_texts": long_texts, "unanswerable": unanswerable[:_UNANSWERABLE]}


def _has_a_short_answer(example: Example) -> bool:
    return bool(example.answers) and len(example.answers[0].text.split()) <= _LONGEST_ANSWER_WORDS


def _as_a_sentence(example: Example) -> Example:
    """Search queries have neither a capital nor a question mark."""
    question = example.question.strip().rstrip("?")
    return dataclasses.replace(example, question=f"{question[0].upper()}{question[1:]}?")
