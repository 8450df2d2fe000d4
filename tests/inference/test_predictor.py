"""Odd texts, batches and offsets, on a tiny trained model, on `builtin` on either back end, and in two stages."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import BRIDGE, FakeNetwork

import mc_plugins
from mc_plugins import testing
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.tokenizers import RegexTokenizer, is_blank
from mc_plugins.errors import ConfigError, DataError
from mc_plugins.inference.predictor import Predictor
from mc_plugins.scoring.settings import Decoding
from mc_plugins.types import Question

TEXT = st.text(min_size=1, max_size=200).filter(lambda text: not is_blank(text))


@pytest.fixture(scope="module", params=["tiny", "builtin", "on_torch", "two_stages"])
def model(request, tiny_run):
    if request.param in ("builtin", "on_torch"):
        return request.getfixturevalue("builtin" if request.param == "builtin" else "builtin_on_torch")
    return mc_plugins.load(tiny_run, skimmer="builtin" if request.param == "two_stages" else None, device="cpu")


def test_an_answer_does_not_depend_on_its_batch(model):
    testing.check_batch_independence(model)


@settings(max_examples=25)
@given(TEXT, TEXT, TEXT)
def test_any_text_gets_answers_that_slice_out_of_it_in_any_batch(model, question, context, other):
    alone = model.answers(question, context, top_k=5)
    assert all(span.answer and context[span.start : span.end] == span.answer for span in alone)
    records = [{"question": question, "context": context}, {"question": other, "context": other * 2}]
    together = next(model.stream(records, top_k=5)).spans
    assert [span.score for span in together] == pytest.approx([span.score for span in alone], abs=1e-5)


def test_top_k_gives_only_real_spans_best_first(model):
    records = [{"question": "Colour?", "context": "Blue"}, {"question": "?", "context": BRIDGE}]
    short, long = model.stream(records, top_k=20)
    assert [span.answer for span in short.spans] == ["Blue"]
    assert [span.score for span in long.spans] == sorted((span.score for span in long.spans), reverse=True)
    assert long.best.answer == model.answer("?", BRIDGE).answer


def test_short_and_huge_tokens_are_answered(model):
    assert model.answer("?", "I am A.").answer
    assert [each.best.answer for each in model.stream({"question": "?", "context": c} for c in "xyz")] == list("xyz")
    assert (model.answer("?", "a" * 50_000).end, bool(model.answer("why " * 600, BRIDGE).answer)) == (50_000, True)


def test_an_answer_in_a_script_without_spaces_can_be_given(model):
    answers = model("どこ？", "会議は月曜日に大阪で開かれた。", top_k=200, max_answer_len=1)
    assert {"大", "阪"} < {each["answer"] for each in answers}


@pytest.mark.parametrize("skimmer", [None, "builtin"])
@pytest.mark.parametrize("retrieve", [None, 3])
def test_the_last_sentence_of_a_long_text_is_found(skimmer, retrieve):
    model = mc_plugins.load("builtin", skimmer=skimmer, overrides={"decoding.retrieve": retrieve}, device="cpu")
    text = (
        "Rain fell on the quiet fields, and  the cattle stood under the trees.\n" * 3500 + "The bridge opened in 1932."
    )
    question = "When did the bridge open?"
    long, short = model.stream([{"question": question, "context": text}, {"question": question, "context": BRIDGE}])
    assert (long.best.start, long.best.answer, short.best.answer) == (len(text) - 5, "1932", "1932")


def test_answers_are_ranked_across_passages(reader):
    best = reader.answer(
        "When did the bridge open?", ["Bees make honey in summer.", "", BRIDGE, "The mill burned in 1811."]
    )
    assert (best.passage, best.answer) == (2, "1932")
    assert reader.answer("When did the bridge open?", "Bees make honey in summer.").score < best.score / 3


def counting_predictor(shapes, **decoding):
    """Its network scores a year 2 and every other token -1, and notes the shapes that it sees."""
    featurizer = WordFeaturizer(RegexTokenizer(), window_tokens=8, overlap_tokens=4)
    year = featurizer.encode("1932").ids["shape"][0]

    def network(batch):
        shapes.append(batch["passage"].shape)
        logits = np.where(batch["shape_ids"][batch["passage"]] == year, 2.0, -1.0)
        return logits, logits

    return Predictor(featurizer, FakeNetwork(network), Decoding(**decoding), batch_size=4)


@pytest.mark.parametrize("no_answer", [False, True])
def test_the_score_is_one_softmax_over_all_windows_in_bounded_batches(no_answer):
    shapes = []
    (prediction,) = counting_predictor(shapes, no_answer=no_answer).answer_all(
        [Question("?", ("a " * 70 + "1932" + " a" * 29,))]
    )
    total = math.exp(2) + 99 * math.exp(-1) + no_answer
    assert (prediction.best.answer, prediction.best.start) == ("1932", 140)
    assert prediction.best.score == pytest.approx((math.exp(2) / total) ** 2)
    assert max(shapes) == (4, 8)


def test_an_abstention_is_empty_with_null_offsets():
    predictor = counting_predictor([], no_answer=True, threshold=0.0)
    absent, present = predictor.answer_all([Question("?", ("no year",)), Question("?", ("in 1932",))], top_k=2)
    assert (absent.best.answer, absent.best.start, absent.best.end, absent.spans[1].answer) == ("", None, None, "no")
    assert present.best.answer == "1932"


def test_only_evaluation_cuts_a_passage():
    question = Question("?", ("a " * 20 + "1932",))
    assert [next(counting_predictor([]).answer_all([question], cut=cut)).best.answer for cut in (False, True)] == [
        "1932",
        "a",
    ]


def test_it_can_be_called_as_the_transformers_pipeline_was(reader):
    asked = {"question": "When did the bridge open?", "context": BRIDGE}
    one = reader(**asked)
    assert one == {"answer": "1932", "start": 21, "end": 25, "score": reader.answer(**asked).score}
    assert reader(asked) == reader(*asked.values()) == one
    assert [each["answer"] for each in reader([asked, asked])] == ["1932", "1932"]
    assert [
        each["answer"] for each in reader(question=[asked["question"], "What is it built of?"], context=BRIDGE)
    ] == ["1932", "granite"]
    assert [len(each["answer"].split()) for each in reader(**asked, top_k=3, max_answer_len=1)] == [1, 1, 1]
    unhelpful = reader(question=asked["question"], context="Bees make honey.", handle_impossible_answer=True)
    assert (unhelpful["answer"], unhelpful["start"]) == ("", 0)
    with pytest.raises(DataError, match="'context' is empty"):
        reader(question="Why?", context=" ")


@pytest.mark.parametrize("device", [-1, torch.device("cpu")])
def test_the_device_may_be_given_as_the_pipeline_took_it(tiny_run, device):
    assert mc_plugins.load(tiny_run, device=device, backend="torch").predictor.network.device.type == "cpu"
    with pytest.raises(ConfigError, match="'cuda:99' is not there"):
        mc_plugins.load(tiny_run, device=99)


def test_the_pipelines_windows_and_batch_size_hold_for_one_call():
    shapes, text = [], "a " * 40 + "1932"
    model = mc_plugins.Answerer(counting_predictor(shapes))
    assert model("In what year?", text, max_seq_len=20, doc_stride=0, batch_size=2)["answer"] == "1932"
    assert sorted(shapes) == [(1, 16), (2, 16)]
    model("In what year?", text)
    assert max(shapes[2:]) == (4, 8)
    with pytest.raises(DataError, match="did you mean 'doc_stride'"):
        model("When?", text, stride=3)
