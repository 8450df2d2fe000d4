import numpy as np
import pytest
from samples import BRIDGE, write_lines

import mc_plugins
from mc_plugins import Answer, Example, Prediction, Span
from mc_plugins.data.text.layout import stands_for_a_blank
from mc_plugins.inference.evaluation import Evaluation
from mc_plugins.scoring.settings import Decoding

WHEN = "When did the bridge open?"


def test_a_span_is_found_if_its_margin_reaches_the_threshold(builtin, mcrun, tmp_path):
    (margin,) = [each.margin for each in builtin.stream([{"question": WHEN, "context": BRIDGE}])]
    file = write_lines(tmp_path / "a.jsonl", [{"question": WHEN, "context": BRIDGE}])
    for shift, found in ((-0.01, [True, False]), (0.01, [False, False])):
        changes = f"{{'decoding.found_threshold': {margin + shift}}}"
        (line,) = mcrun("predict", "builtin", file, "--top-k", 2, "-o", changes).lines
        assert (line["answer"], [each["found"] for each in line["answers"]]) == ("1932", found)


@pytest.mark.parametrize("blank", ["", " "])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_blank_field_is_not_found_and_one_filled_in_below_its_label_is(builtin, blank, ending):
    def guarantor(value):
        lines = ["Tenant: Ada Byrne", f"Guarantor:{value}", "Landlord: Tom Beck", "Rent: $900"]
        return builtin.answer("Who is the guarantor?", ending.join(lines))

    assert not guarantor(blank).found
    filled = guarantor(f"{ending}Eva Lund")
    assert (filled.answer, filled.found) == ("Eva Lund", True)


@pytest.mark.parametrize("span", ["______", "....", "Rent: $900"])
def test_a_line_to_write_on_and_the_field_after_it_stand_for_a_blank(span):
    form = "Guarantor: ______\nRent: $900\nSigned: ...."
    assert stands_for_a_blank(form, form.index(span), form.index(span) + len(span))
    assert not stands_for_a_blank(form, form.index("$900"), form.index("\nSigned"))


def test_an_abstention_is_not_found_and_the_pipeline_call_keeps_its_four_keys():
    doubting = mc_plugins.load("builtin", overrides={"decoding.threshold": 1000})
    assert [(each.answer, each.found) for each in doubting.answers(WHEN, BRIDGE, 2)] == [("", False), ("1932", False)]
    assert doubting(WHEN, BRIDGE).keys() == {"answer", "start", "end", "score"}


@pytest.mark.parametrize("no_answer", [True, False])
def test_calibration_keeps_nearly_all_right_answers_found(no_answer):
    margins = np.arange(200.0)
    guesses = ["1932" if margin >= 100 else "granite" for margin in margins]
    predictions = [
        Prediction((Span(text, 0, 4, 0.5),), -1.0, margin) for text, margin in zip(guesses, margins, strict=True)
    ]
    examples = [Example(0, WHEN, BRIDGE, (Answer("1932", 21),))] * 200
    _, tuned = Evaluation(examples, predictions).tuned(Decoding(no_answer=no_answer), calibrate=True, abstain=False)
    assert sum(each.best.found for each in tuned.predictions) == (96 if no_answer else 200)
