import itertools
import json
from collections import Counter

import pytest

from benchmarks.real_use import EVERYDAY
from mc_plugins.data.readers.labelled import read_dataset
from recipe.forms import styles
from recipe.forms.fields import read_subjects
from recipe.forms.generator import Generator
from recipe.forms.values import Words

WORDS = Words(["Ann", "Bo"], ["Lee", "Roy"], ["Holm", "Ayr"], ["Old Mill"], ["rope"], ["tide", "pier"], ["low tide"])


@pytest.fixture
def generator_of(monkeypatch):
    monkeypatch.setattr(Words, "of", lambda _: WORDS)
    examples = read_dataset("bundled://quickstart_train.json").examples
    return lambda seed, unseen: itertools.islice(Generator(examples, seed, unseen).examples(), 1500)


@pytest.mark.parametrize("unseen", [False, True])
def test_generated_answers_stand_at_their_offsets_and_some_questions_have_none(generator_of, unseen):
    examples = list(generator_of(0, unseen))
    for example in examples:
        assert all(example.context.startswith(text, start) for text, start in example.answers)
    assert 0.1 < Counter(bool(example.answers) for example in examples)[False] / len(examples) < 0.3
    assert examples == list(generator_of(0, unseen))


def test_what_is_measured_shares_no_label_or_style_with_what_is_trained_on():
    trained, unseen = (
        {label.lower() for subject in read_subjects(name) for field in subject.fields for label in field.labels}
        for name in ("training_fields.txt", "unseen_fields.txt")
    )
    assert unseen
    assert not trained & unseen
    for of_training, of_unseen in zip(styles.TRAINING, styles.UNSEEN, strict=True):
        assert not set(of_training) & set(of_unseen)


def test_each_answer_of_the_everyday_documents_is_in_its_text():
    documents = [json.loads(line) for line in EVERYDAY.read_text("utf-8").splitlines()]
    assert len(documents) == 60
    for document in documents:
        assert all(answer in document["context"] for asked in document["questions"] for answer in asked["answers"])
