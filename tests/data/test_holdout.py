import hashlib
import logging
import random

import pytest

from mc_plugins import Answer, Example
from mc_plugins.data.holdout import Holdout
from mc_plugins.data.readers.labelled import read_dataset


def prose(seed, words=30):
    rng = random.Random(seed)
    return " ".join(f"w{rng.randrange(9999)}" for _ in range(words))


def asked(question, context, answer="w", title=None):
    return Example(None, question, context, (Answer(answer),), title)


def variants():
    """Each of 40 passages in five forms. The title tells the test which belong together."""
    forms = (
        str,
        str.upper,
        lambda text: text + " And one more sentence.",
        lambda text: text[40:],
        lambda text: "Hm. " + text,
    )
    return [asked(f"q{n}-{k}?", form(prose(n)), title=str(n)) for n in range(40) for k, form in enumerate(forms)]


def test_nearly_equal_passages_stay_on_one_side():
    kept, held = Holdout(0.2).split(variants())
    assert (len(kept), len(held)) == (160, 40)
    assert {each.title for each in kept}.isdisjoint(each.title for each in held)


def test_a_question_repeated_with_its_answer_stays_on_one_side():
    examples = [asked(f"Who is {n // 4}" + "?" * (n % 2), prose(n), f"x{n // 4}") for n in range(120)]
    kept, held = Holdout(0.2).split(examples)
    assert (len(kept), len(held)) == (96, 24)
    assert {each.answers for each in kept}.isdisjoint(each.answers for each in held)


def test_forms_that_all_share_one_answer_are_held_out_on_their_other_questions():
    examples = [asked(q, prose(n), a) for n in range(20) for q, a in (("Which plan?", "basic"), ("Which fee?", str(n)))]
    kept, held = Holdout(0.2).split(examples)
    assert ([each.question for each in held], len(kept)) == (["Which fee?"] * 4, 32)


def test_one_template_can_still_be_split_and_that_is_said(caplog):
    kept, held = Holdout(0.2).split([asked("Which?", f"{prose(0)} {n}", str(n)) for n in range(20)])
    assert (len(kept), len(held), "nearly the same text" in caplog.text) == (16, 4, True)


@pytest.mark.parametrize(("title", "said"), [("t", "by article"), (None, "by passage, since the data has no titles")])
def test_the_log_says_what_it_split_by(caplog, title, said):
    with caplog.at_level(logging.INFO):
        Holdout(0.2, "article").split([asked(f"q{n}", prose(n), title=title and f"t{n // 2}") for n in range(20)])
    assert caplog.messages[-1].endswith(said)


def test_without_keeping_related_passages_together_they_are_taken_in_the_order_of_their_hashes():
    examples = variants()
    by_hash = sorted(examples, key=lambda each: hashlib.sha256(each.context.encode()).digest())
    first = [each for each in examples if each in by_hash[:40]]
    assert Holdout(0.2, keep_related_together=False).split(examples)[1] == first != Holdout(0.2).split(examples)[1]


def test_no_adversarial_question_has_its_original_in_training(real_data):
    examples = read_dataset(real_data("formats/adversarial_addonesent.hf.jsonl.gz")).examples
    kept, held = Holdout(0.15).split(examples)
    assert {each.context[:60] for each in kept}.isdisjoint(each.context[:60] for each in held)
