"""The files that the second stage and the trials read, made from those in `$MCRUN_DATA`."""

import dataclasses
import gzip
import itertools
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random

from mc_plugins import Answer, Example
from mc_plugins.data.holdout import Holdout
from mc_plugins.data.readers.answers.teacher_answers import header_for, read_answers
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.text.sentences import sentence_spans
from recipe.forms.generator import Generator

FOLDER = Path("runs", "builtin", "data")
PARTS = 8
"""SQuAD is cut into this many files, which several teachers can answer side by side."""

HOLDOUT = Holdout(0.04, "article", keep_related_together=False)
_OTHER_SOURCES = ("nq_train_qed", "qamr_devtest", "qasrl_gs", "ropes", "cuad_windows")
_LONGEST_ANSWER_WORDS = 20
_WRITTEN = Path(__file__).with_name("written")
_GENERATED = 120_000
_ANSWERS_REMOVED = 0.3


def source(name: str) -> Path:
    return Path(os.environ["MCRUN_DATA"], f"{name}.json.gz")


def squad_articles() -> tuple[list[Example], list[Example]]:
    """The questions of SQuAD's training set that are trained on, and those that are held out."""
    return HOLDOUT.split(read_dataset(source("train-v1.1")).examples)


def part_files(part: int) -> tuple[Path, Path]:
    """A part of SQuAD, and the teacher's answers to it."""
    return FOLDER / f"squad_{part}.jsonl", FOLDER / f"squad_{part}.teacher.jsonl"


def write_squad() -> None:
    kept, held = squad_articles()
    titles = list(dict.fromkeys(example.title for example in kept))
    for part in range(PARTS):
        own = set(titles[part::PARTS])
        _write(part_files(part)[0], (example for example in kept if example.title in own))
    _write(FOLDER / "held_out.jsonl", held)


def write_the_rest(name: str, parts: Sequence[int]) -> None:
    """Into a folder of that name: all that follows from those parts of SQuAD, and the other sources."""
    folder, squad = FOLDER / name, []
    taught: dict[str, object] = {}
    for part in parts:
        questions, answers = part_files(part)
        examples = read_dataset(questions).examples
        squad += examples
        taught |= dict(zip((each.id for each in examples), read_answers(answers, examples).lines, strict=True))
    titles = {example.title for example in squad}
    questions_reworded, passages_reworded = (
        [each for each in read_dataset(source(f"more/squad2_train_bt_{side}")).examples if each.title in titles]
        for side in ("questions", "passages")
    )
    _write_taught(folder / "reworded_questions.jsonl", questions_reworded, squad, taught)
    _write(folder / "reworded_passages.jsonl", (each for each in passages_reworded if each.answers))
    _write(folder / "unanswerable.jsonl", (each for each in questions_reworded if not each.answers))
    chosen = Random(0).sample(squad, round(len(squad) * _ANSWERS_REMOVED))
    _write(folder / "answer_removed.jsonl", filter(None, map(without_its_answer, chosen)))
    generated = itertools.islice(Generator(squad, 0).examples(), _GENERATED * len(parts) // PARTS)
    _write(folder / "generated.jsonl", _each_alone(generated))
    _write(folder / "written.jsonl", _each_alone(written_examples()))
    held = read_dataset(FOLDER / "held_out.jsonl").examples
    for other in _OTHER_SOURCES:
        examples = HOLDOUT.unrelated(read_dataset(source(f"more/{other}")).examples, held)
        short = [each for each in examples if each.answers and _words(each.answers[0].text) <= _LONGEST_ANSWER_WORDS]
        _write(
            folder / f"{other}.jsonl", _each_alone(each for index, each in enumerate(short) if index % PARTS in parts)
        )


def other_sources() -> list[Example]:
    """The questions that are trained on besides SQuAD's and those made from them."""
    names = (*_OTHER_SOURCES, "written")
    return [each for name in names for each in read_dataset(FOLDER / "all" / f"{name}.jsonl").examples]


def written_examples() -> Iterator[Example]:
    """Everyday documents with their questions, which a language model wrote and labelled."""
    for path in sorted(_WRITTEN.glob("*.jsonl")):
        for number, document in enumerate(map(json.loads, path.read_text(encoding="utf-8").splitlines())):
            for index, (question, answer, start) in enumerate(document["questions"]):
                answers = () if answer is None else (Answer(answer, start),)
                yield Example(f"written-{path.stem}-{number}-{index}", question, document["context"], answers)


def without_its_answer(example: Example) -> Example | None:
    """The passage without any sentence that holds an answer, if two or more are left."""
    sentences = [example.context[start:end] for start, end in sentence_spans(example.context)]
    left = [text for text in sentences if not any(each.text.lower() in text.lower() for each in example.answers or ())]
    is_usable = 2 <= len(left) < len(sentences)
    return dataclasses.replace(example, context=" ".join(left), answers=()) if is_usable else None


def _write_taught(path: Path, reworded: Sequence[Example], squad: Sequence[Example], taught: dict[str, object]) -> None:
    """A reworded question on the same passage takes over the teacher's answer to the original."""
    with gzip.open(source("more/squad2_train_bt_questions")) as file:
        paragraphs = [paragraph for article in json.load(file)["data"] for paragraph in article["paragraphs"]]
    origins = {each["id"]: each.get("source_id") for paragraph in paragraphs for each in paragraph["qas"]}
    passages = {example.id: example.context for example in squad}
    kept = [each for each in reworded if each.answers and passages.get(origins[each.id]) == each.context]
    _write(path, kept)
    lines = [header_for(read_dataset(path).examples, "careful", None), *(taught[origins[each.id]] for each in kept)]
    path.with_suffix(".teacher.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")


def _each_alone(examples: Iterable[Example]) -> Iterable[Example]:
    """Training takes an article's other passages not to answer a question. With such vague questions they may."""
    numbers: dict[str, int] = {}
    for each in examples:
        yield dataclasses.replace(
            each, title=f"{each.id.partition('-')[0]} {numbers.setdefault(each.context, len(numbers))}"
        )


def _words(text: str) -> int:
    return len(text.split())


def _write(path: Path, examples: Iterable[Example]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        for each in examples:
            answers = each.answers or ()
            spans = {"text": [one.text for one in answers], "answer_start": [one.start for one in answers]}
            record = {"id": each.id, "title": each.title, "question": each.question, "context": each.context}
            file.write(json.dumps(record | {"answers": spans}) + "\n")
