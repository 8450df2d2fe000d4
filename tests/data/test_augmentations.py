import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import BRIDGE, quick_config

import mc_plugins
from mc_plugins import Answer, Example, testing
from mc_plugins.data import Augmentation, Edit
from mc_plugins.data.augmentations import with_edits
from mc_plugins.data.text.editing import edited
from mc_plugins.testing.tiny import prepared_for
from mc_plugins.training.augmenting import Augmenter
from mc_plugins.types import TeacherAnswer

OURS = [
    {"type": name, "probability": 0.5}
    for name in ("lower_case_question", "keyword_question", "question_typo", "drop_sentences", "add_layout")
]


@given(st.integers())
def test_an_answer_moves_with_any_edits_as_marks_in_the_text_would(seed):
    rng = random.Random(seed)
    pieces = ["x" * rng.randrange(1, 4) for _ in range(7)]
    first, last = sorted(rng.choices(range(7), k=2))
    starts = [len("".join(pieces[:index])) for index in range(8)]
    new = [
        rng.choice([each, "y", "yyyyy", *([] if index in (first, last) else [""])]) for index, each in enumerate(pieces)
    ]
    edits = [Edit(starts[index], starts[index + 1], text) for index, text in enumerate(new) if text != pieces[index]]
    start, end = starts[first], starts[last + 1]
    teacher = TeacherAnswer(((start, 1.0),), ((end, 1.0),), 0.0, False)
    example = Example(1, "?", "".join(pieces), (Answer("".join(pieces)[start:end], start),), teacher=teacher)
    result = edited(example, rng.sample(edits, len(edits)))
    before, inside = "".join(new[:first]), "".join(new[first : last + 1])
    assert (result.context, result.answers) == ("".join(new), ((inside, len(before)),))
    assert result.teacher[:2] == (((len(before), 1.0),), ((len(before + inside), 1.0),))


def test_insertions_stay_outside_the_answer_and_an_edit_that_would_cut_it_is_skipped():
    example = Example(1, "?", BRIDGE, (Answer("1932", 21),))
    result = with_edits(example, [Edit(21, 21, "May "), Edit(25, 25, " AD"), Edit(23, 27, "")])
    assert (result.context[:33], result.answers) == ("The bridge opened in May 1932 AD.", (("1932", 25),))
    with pytest.raises(ValueError, match="must not overlap"):
        edited(example, [Edit(0, 5, ""), Edit(4, 6, "")])


@pytest.mark.parametrize("spec", OURS, ids=lambda spec: spec["type"])
def test_ours_pass_the_kit_and_keep_the_answers_words(spec):
    golds = {each.id: each.answers[0].text for each in prepared_for(quick_config()).training.examples}
    for example in testing.check_augmentation(spec):
        ((text, start),) = example.answers
        assert example.context[start : start + len(text)] == text == golds[example.id]


def test_the_kit_catches_an_augmentation_that_is_not_seeded(monkeypatch):
    class Unseeded(Augmentation):
        def question(self, text, rng):
            return f"{text} {random.random()}"

    monkeypatch.setitem(Augmentation._parts, "unseeded", Unseeded)
    with pytest.raises(AssertionError, match="draw only from"):
        testing.check_augmentation("unseeded")


@pytest.mark.parametrize("windows", [{}, {"featurizer.window_tokens": 12, "featurizer.overlap_tokens": 6}])
def test_a_samples_target_is_its_answer_in_the_changed_text_which_is_new_each_epoch(windows):
    prepared = prepared_for(quick_config({"augmentations": OURS, **windows}))
    augmenter = Augmenter(prepared.experiment.augmentations, prepared.experiment.featurizer, seed=0)

    def target(sample):
        return sample.example.context[sample.window.offsets[sample.start, 0] : sample.window.offsets[sample.end, 1]]

    samples = prepared.training.samples
    first, again, second = ([augmenter(each, epoch, 0) for each in samples] for epoch in (0, 0, 1))
    assert list(map(target, first)) == list(map(target, second)) == list(map(target, samples))
    assert [each.example for each in first] == [each.example for each in again] != [each.example for each in second]
    assert any(len(new.window) < len(old.window) for new, old in zip(first, samples, strict=True))
    assert any(
        new.window.question.tobytes() != old.window.question.tobytes() for new, old in zip(first, samples, strict=True)
    )


def test_each_copy_of_a_weighted_file_gets_its_own_draw(tmp_path, monkeypatch):
    draws = []

    class Noting(Augmentation):
        def question(self, text, rng):
            draws.append(rng.random())
            return text

    monkeypatch.setitem(Augmentation._parts, "noting", Noting)
    thrice = [{"path": testing.TINY_DATA, "weight": 3}]
    config = quick_config({"augmentations": ["noting"], "train_data_path": thrice, "trainer.num_epochs": 1})
    mc_plugins.train(config, tmp_path, device="cpu")
    assert len(set(draws)) == len(draws) == 3 * 24


def test_an_augmentation_that_returns_no_question_is_named(tmp_path, monkeypatch):
    class Silent(Augmentation):
        def question(self, text, rng):
            pass

    monkeypatch.setitem(Augmentation._parts, "silent", Silent)
    with pytest.raises(mc_plugins.McError, match=r"augmentations\[0\].*must return the question's text"):
        mc_plugins.train(quick_config({"augmentations": ["silent"]}), tmp_path, device="cpu")
