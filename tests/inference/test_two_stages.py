"""A skimmer picks sentences, and a second model reads only those."""

import json
import math
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import BRIDGE, FakeNetwork, pair_of, tiny_bert, write_lines

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.sentences import sentence_spans
from mc_plugins.data.text.tokenizers import RegexTokenizer
from mc_plugins.errors import McError
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.skimmers import ModelSkimmer, Skim, Skimmer
from mc_plugins.scoring.settings import Decoding

WHEN = "When did the bridge open?"
LONG = "Rain fell on the fields. " * 300 + BRIDGE + " Bees make honey in summer." * 300


class Spy(WordFeaturizer):
    """Notes the texts that it is given."""

    def __init__(self, **sizes):
        super().__init__(RegexTokenizer(), **sizes)
        self.texts = []

    def encode(self, text):
        self.texts.append(text)
        return super().encode(text)


class Picks(Skimmer):
    def __init__(self, *indices, weight=0.0):
        self.indices, self.weight = indices, weight

    def choose(self, skim):
        return [index for index in self.indices if index < len(skim.sentences)]


def scoring(starts, ends=None, **sizes):
    """A model with fixed logits for words of the same shape as these, and zero for the rest."""
    featurizer = Spy(**sizes)

    def logits(batch, table):
        shapes = batch["shape_ids"][batch["passage"]]
        return sum(value * (shapes == featurizer.encode(word).ids["shape"][0]) for word, value in table.items())

    network = FakeNetwork(lambda batch: (logits(batch, starts), logits(batch, ends or starts)))
    return Predictor(featurizer, network, Decoding())


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return f"hf://{tiny_bert(tmp_path_factory.mktemp('bert'))}"


@pytest.mark.parametrize(
    "sentences",
    [
        ["It opened.", "1932 was the year!", '"Why?"', "Nobody knows."],
        ["Dr. J. K. Oduya of the U.S. Navy came, e.g. on 4.5 days.", "She left.[12]", "So it goes"],
        ["A heading\n\n", "One line\nand the next."],
        ["会議は大阪。", "次は東京！"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    text = " " + " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == [each.strip() for each in sentences]


@given(st.lists(st.sampled_from(["Key: value", "\n", "\n\n", " ", ". ", "x" * 450, "。", "A"]), max_size=40))
def test_sentences_are_short_and_leave_out_only_space(pieces):
    text = "".join(pieces)
    spans = sentence_spans(text)
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(0 < end - start <= 600 for start, end in spans)


def test_the_second_model_reads_the_chosen_sentences_in_their_order_and_no_others():
    second = scoring({"1932": 5.0})
    context = "Bees hum.  It ﬁrst\xadly opened in 1932.\nRain fell. Mills turn. Boats sail."
    best = pair_of(Picks(4, 1, 2), second).answer("?", context)
    assert second.featurizer.texts[:2] == ["It firstly opened in 1932.\nRain fell. Boats sail.", "?"]
    assert (best.answer, best.start) == ("1932", context.index("1932"))


def test_an_answer_does_not_reach_across_what_was_left_out():
    second, context = scoring({"1932": 5.0}, {"7th": 6.0}), "Built in 1932. Rain fell. The 7th stands."
    assert pair_of(Picks(0, 1, 2), second).answer("?", context).answer == "1932. Rain fell. The 7th"
    assert pair_of(Picks(0, 2), second).answer("?", context).answer == "The 7th"


@given(st.sets(st.integers(0, 11), min_size=1), st.integers(0, 11))
def test_offsets_are_into_the_original_over_several_passages_and_windows(chosen, place):
    sentences = [f"Oﬃce w{'x' * n} {1932 if n == place else 'ran'}." for n in range(12)]
    contexts = [" \n".join(sentences[:5]), "", " ".join(sentences[5:])]
    pair = pair_of(Picks(*chosen), scoring({"1932": 5.0}, window_tokens=6, overlap_tokens=2))
    spans = pair.answers("?", contexts, top_k=9)
    assert all(contexts[span.passage][span.start : span.end] == span.answer for span in spans)
    assert (spans[0].answer == "1932") == (place in chosen)


@pytest.mark.parametrize(("weight", "answer"), [(0.0, "1932"), (0.2, "1932"), (0.5, "7th")])
def test_the_span_is_chosen_by_both_models_and_scored_by_one_softmax(weight, answer):
    first, second = scoring({"7th": 4.0}), scoring({"1932": 1.0})
    best = pair_of(Picks(0, weight=weight), second, first).answer("?", "7th 1932")
    odds = math.exp(abs(1 - 4 * weight))
    assert (best.answer, best.score) == (answer, pytest.approx((odds / (1 + odds)) ** 2, rel=1e-2))


@pytest.mark.parametrize(
    ("chances", "settings", "chosen"),
    [
        ([0.01, 0.98, 0.0, 0.01], {}, [1]),
        ([0.3, 0.5, 0.0, 0.2], {}, [1, 0, 3]),
        ([0.3, 0.5, 0.0, 0.2], {"max_words": 25}, [1, 0]),
        ([0.3, 0.5, 0.0, 0.2], {"max_words": 5}, [1]),
        ([0.0, 0.98, 0.0, 0.02], {"min_words": 20}, [1, 3]),
        ([0.0, 0.98, 0.0, 0.02], {"min_share": 0.8}, [1, 3, 0]),
    ],
)
def test_the_budget_follows_the_skimmers_doubt(chances, settings, chosen):
    skimmer = ModelSkimmer(**{"min_chance": 0.1, "min_words": 0} | settings)
    assert skimmer.choose(Skim("?", ["a"] * 4, [10] * 4, np.array(chances))) == chosen


@pytest.mark.parametrize(
    ("trust", "threshold", "answer"), [(0.9, None, "7th"), (0.99, None, "1932"), (None, None, "1932"), (0.9, 0, "1932")]
)
def test_a_sure_skimmers_answer_stands_unless_the_pair_may_abstain(trust, threshold, answer):
    first = scoring({"7th": -20.0, "1932": -24.0})
    second = scoring({"1932": 9.0}).with_decoding(no_answer=True, threshold=threshold)
    best = pair_of(ModelSkimmer(weight=0, trust=trust), second, first).answer("?", "7th 1932")
    assert best.answer == answer
    assert bool(second.featurizer.texts) == (answer == "1932")
    if answer == "7th":
        assert best.score == pytest.approx((1 / (1 + math.exp(-4))) ** 2)


def test_a_trusted_answer_is_explained_as_not_read_again(bert, builtin):
    explained = mc_plugins.load(bert, overrides={"skimmer.trust": 0.1}).explain(WHEN, BRIDGE)
    assert explained["answers"][0]["answer"] == builtin.answer(WHEN, BRIDGE).answer
    assert not any(explained["token_maps"]["read closely"])
    assert np.argmax(explained["token_maps"]["start probability"]) == 4


def test_bm25_skims_without_a_model():
    pair = mc_plugins.load("builtin", overrides={"skimmer": {"type": "bm25", "max_words": 10}})
    assert pair.answer(WHEN, LONG).start == LONG.index("1932")
    assert pair.explain(WHEN, BRIDGE)["token_maps"]["read closely"][:7] == [1, 1, 1, 1, 1, 1, 0]


def test_a_skimmer_that_chooses_what_is_not_there_is_named():
    with pytest.raises(McError, match="Picks chose a sentence"):
        pair_of(Picks(-1), scoring({"1932": 1.0})).answer("?", BRIDGE)


def test_any_two_models_make_a_pair(bert, tiny_run, tmp_path):
    mc_plugins.ensemble([tiny_run, "builtin"], both := tmp_path / "both.tar.gz")
    for model, skimmer in [(bert, "builtin"), (tiny_run, bert), (both, "builtin"), (bert, both)]:
        testing.check_batch_independence(mc_plugins.load(model, skimmer=skimmer))


def test_every_command_takes_a_skimmer(bert, mcrun, tmp_path):
    wanted = mc_plugins.load(bert, skimmer="builtin").answer(WHEN, LONG)
    assert wanted != mc_plugins.load(bert).answer(WHEN, LONG)
    data = write_lines(tmp_path / "in.jsonl", [{"question": WHEN, "context": LONG, "answer": wanted.answer}])
    (text := tmp_path / "long.txt").write_text(LONG)
    pair = "--skimmer", "builtin"
    (line,) = mcrun("predict", bert, data, *pair).lines
    assert (line["start"], line["end"], line["score"]) == (wanted.start, wanted.end, wanted.score)
    scores = mcrun("evaluate", bert, data, *pair).json
    assert (scores["exact_match"], scores["skimmer"]["model"]) == (100, "builtin")
    assert f": {wanted.answer}  (score" in mcrun("ask", bert, WHEN, text, *pair).out.splitlines()[0]
    (explained,) = mcrun("explain", bert, text, "-q", WHEN, "--json", *pair).json
    assert explained["answers"][0]["start"] == wanted.start


def test_an_explanation_shows_what_was_read_and_both_stages(bert):
    explained = mc_plugins.load(bert, overrides={"skimmer.trust": None}).explain(WHEN, BRIDGE)
    maps = explained["token_maps"]
    read = [BRIDGE[a:b] for (a, b), is_read in zip(explained["tokens"], maps["read closely"], strict=True) if is_read]
    assert read == ["The", "bridge", "opened", "in", "1932", "."]
    assert sum(maps["start probability"][:6]) > 0 == sum(maps["start probability"][6:])
    assert np.argmax(maps["skimmer's start probability"]) == 4
    assert "skimmer's attention" in explained["attention_maps"]


def test_always_answer_turns_abstaining_off(mcrun, tmp_path):
    data = write_lines(tmp_path / "in.jsonl", [{"question": WHEN, "context": "Bees make honey."}])
    command = "predict", "builtin", data, "--skimmer", "builtin", "-o", "{'decoding.threshold': 0}"
    assert mcrun(*command).lines[0]["start"] is None
    assert mcrun(*command, "--always-answer").lines[0]["answer"]


def test_an_exported_pair_holds_both_models_and_can_be_calibrated(bert, tiny_run, mcrun, tmp_path):
    (first := tmp_path / "first.tar.gz").write_bytes((tiny_run / "model.tar.gz").read_bytes())
    wanted = mc_plugins.load(bert, skimmer=first).answers(WHEN, LONG)
    folder = tmp_path / "pair"
    assert mcrun("export", bert, folder, "--skimmer", first).status == 0
    first.unlink()
    assert mc_plugins.load(folder).answers(WHEN, LONG) == wanted
    assert mc_plugins.load(folder, skimmer="builtin").answers(WHEN, LONG) != wanted
    fitted = mc_plugins.calibrate(folder, "bundled://quickstart_dev.json")
    assert fitted["after"]["any_answer"] < fitted["before"]["any_answer"]
    assert mc_plugins.load(folder).answer(WHEN, LONG).start == wanted[0].start


def test_a_calibrated_pair_is_one_archive_that_teaches_but_is_not_trained(tiny_run, mcrun, tmp_path):
    data, path = "bundled://quickstart_dev.json", tmp_path / "pair.tar.gz"
    assert "pass --output" in mcrun("calibrate", tiny_run, data, "--skimmer", "builtin").error
    fitted = mcrun("calibrate", tiny_run, data, "--skimmer", "builtin", "--output", path).json
    assert mcrun("evaluate", path, data).json["calibration_error"] == pytest.approx(fitted["after"])
    assert "reads in two stages" in mcrun("finetune", path, data, "-s", tmp_path / "never").error
    assert "reads in two stages" in mcrun("ensemble", path, tiny_run, "--output", tmp_path / "no.tar.gz").error
    once = "-o", "{'trainer.num_epochs': 1}"
    taught = mcrun("distill", path, tiny_run, testing.TINY_DATA, "-s", tmp_path / "run", *once)
    assert taught.status == 0, taught.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skimmer": "builtin", "overrides": {"skimmer": "bm52"}}, "different skimmers"),
        ({"skimmer": "builtin", "overrides": {"skimmer": None}}, "different skimmers"),
        ({"skimmer": "builtin", "overrides": {"skimmer.model": "careful"}}, "different skimmers"),
        ({"skimmer": "bm25"}, "takes a MODEL"),
        ({"skimmer": object()}, "by its name or path"),
    ],
)
def test_a_skimmer_that_is_named_wrongly_or_twice_is_refused(options, message):
    with pytest.raises(McError, match=message):
        mc_plugins.load("builtin", **options)


def test_an_export_keeps_the_skimmers_settings_and_evaluate_reports_them_all(tiny_run, mcrun, tmp_path):
    assert mcrun("export", tiny_run, tmp_path / "pair", "-o", "{skimmer: 'bm25'}").status == 0
    assert mc_plugins.evaluate(tmp_path / "pair", testing.TINY_DATA)["skimmer"] == {"type": "bm25", "max_words": 250}
    assert "min_chance" in mc_plugins.evaluate(tiny_run, testing.TINY_DATA, skimmer="builtin")["skimmer"]


def test_an_archive_cannot_send_for_a_skimmer(tiny_run, tmp_path):
    archive = Archive.read(tiny_run / "model.tar.gz")
    Archive(archive.spec | {"skimmer": {"model": "builtin"}}, archive.meta, archive.networks).write(tmp_path / "m")
    with pytest.raises(McError, match="does not hold it"):
        mc_plugins.load(tmp_path / "m")


@pytest.mark.skipif(not os.environ.get("MCRUN_TEST_HUB"), reason="needs a hub model: set MCRUN_TEST_HUB=1")
def test_careful_answers_abstains_and_then_needs_neither_torch_nor_a_network(run_without):
    careful = mc_plugins.load("careful", device="cpu")
    best = careful.answer(WHEN, LONG)
    assert (best.answer, best.score > 0.5) == ("1932", True)
    assert careful.answer("Who painted the ceiling?", LONG).start is None
    assert mc_plugins.load("careful", always_answer=True).answer("Who painted the ceiling?", LONG).score < 0.1
    testing.check_batch_independence(careful)
    record = json.dumps({"question": WHEN, "context": BRIDGE})
    done = run_without(["torch", "transformers", "huggingface_hub"], "predict", "careful", "-", input=record)
    assert done.lines[0]["answer"] == "1932"
