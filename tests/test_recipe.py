import itertools
import json
from collections import Counter

import pytest
from samples import ROOT

from benchmarks.real_use import EVERYDAY
from mc_plugins.config.jsonnet import load_config
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.text.kinship import near_duplicates
from mc_plugins.training.experiment import Experiment
from recipe.data import written_examples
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


def test_each_written_answer_stands_at_its_offset_and_no_document_is_one_that_is_measured_on():
    examples = list(written_examples())
    assert len(examples) > 5000
    assert all(each.context.startswith(text, start) for each in examples for text, start in each.answers)
    measured = [json.loads(line)["context"] for line in EVERYDAY.read_text("utf-8").splitlines()]
    pairs = near_duplicates([*measured, *dict.fromkeys(each.context for each in examples)])
    assert not {text for pair in pairs for text in pair} & set(measured)


@pytest.mark.parametrize("config", sorted((ROOT / "recipe").rglob("*.jsonnet")), ids=lambda path: path.stem)
def test_the_configs_build(config):
    assert Experiment.from_config(load_config(config)).spec["featurizer"]["min_word_passages"] == 1
