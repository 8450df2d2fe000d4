"""What an answer may not split, which answers are the same, and the one normal form of text."""

import itertools
import json
import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st
from samples import AWKWARD, BRIDGE, FakeNetwork, pair_of, tiny_bert, write_lines

import mc_plugins
from mc_plugins import Answer, Answerer, Example
from mc_plugins.data.features.vocabulary import Vocabulary
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.capitals import normalize_passage
from mc_plugins.data.text.editing import in_normal_form
from mc_plugins.data.text.normal_form import normalize
from mc_plugins.data.text.tokenizers import RegexTokenizer, Tokenizer
from mc_plugins.data.text.units import whole_units
from mc_plugins.inference.predictor import Predictor
from mc_plugins.inference.ranking import Ranking, reading_of
from mc_plugins.inference.skimmers import ModelSkimmer
from mc_plugins.scoring.settings import Decoding

FERRY = "The ferry to Skarvoy was launched in 1964 by Orla Brennick."
WHO = "Who launched the ferry?"
UNITS = [
    *("-EUR 1,200", "-€ 50", "($4,200)", "$(4,200)", "6.02×10²³", "1 1/2", "m²", "4111 1111 1111 1111", "2001:db8::1"),
    *("DE89 3704 0044 0532 0130 00", "1.2.3~rc1-1", "git@example.org:a/b.git", "example.org/help-desk", r"%HOME%\App"),
    *("-$4,200", "-20", "−3.5%", ".5", "-.25s", "<1%", "±0.2", "$-40", "US$5", "1.5e-3", "1 250 000", "10:30", "3/4"),
    *("+44 20 7946 0000", "(020) 7946-0000", "555-1234", "10-20", "2024-03-15", "10.0.12.7:8443", "3.11.4-rc2", "v2.1"),
    *("INV-2024-00917", "web-01", "A-7", "#4471", "COVID-19", "C++", "snake_case", "AT&T", "--force", ".env"),
    *("support@example.org", "a.b+c@acme-corp.example.com", "https://example.org/a_(b)?q=1&r=2#top", "example.org"),
    *("/var/log/acme/agent.log", "~/.config/app", "../src/main.py", r"C:\Program Files\App\a.exe", r"\\host\share"),
    *("Halvorsrud", "don't", "O'Brien", "🇳🇴", "👩‍👩‍👧", "👍🏽", "e̊x", "नमस्ते", "1️⃣"),
]


class Characters(Tokenizer):
    """The worst tokenizer: it offers a cut everywhere."""

    def spans(self, text):
        return [(index, index + 1) for index, character in enumerate(text) if not character.isspace()]


def random_model(seed, tokenizer=None, **decoding):
    def network(batch):
        return np.random.default_rng(seed).normal(size=(2, *batch["passage"].shape))

    return Answerer(
        Predictor(WordFeaturizer(tokenizer or RegexTokenizer()), FakeNetwork(network), Decoding(**decoding))
    )


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize(
    ("before", "after"), [("", ""), ("It was ", " today."), ("See (", "), then."), ("Total: ", ".\nNext")]
)
def test_any_part_of_a_unit_widens_to_the_whole_and_no_further(unit, before, after):
    for start in range(len(before), len(before + unit)):
        assert whole_units(before + unit + after, start, start + 1) == (len(before), len(before + unit))


@pytest.mark.parametrize("stages", [1, 2])
@given(st.lists(st.sampled_from(UNITS), min_size=1, max_size=8), st.integers(0, 99), st.integers(1, 6))
def test_no_answer_splits_a_unit_or_overlaps_another(stages, units, seed, longest):
    context = " and ".join(units)
    starts = itertools.accumulate((len(unit) + 5 for unit in units), initial=0)
    inside = {start + offset for start, unit in zip(starts, units, strict=False) for offset in range(1, len(unit))}
    model = random_model(seed, Characters(), max_span_tokens=longest)
    if stages == 2:
        model = pair_of(ModelSkimmer(), model.predictor, random_model(seed + 1).predictor)
    spans = model.answers("?", context, top_k=20)
    assert inside.isdisjoint(edge for span in spans for edge in (span.start, span.end))
    places = sorted((span.start, span.end) for span in spans)
    assert all(end <= start for (_, end), (start, _) in itertools.pairwise(places))
    assert len({span.answer for span in spans}) == len(spans)


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("Buy:\n- 5 apples\n- 3 pears", "5 apples"),
        ("Buy:\n-flour\n-3 eggs", "3 eggs"),
        ("Buy:\n-200 g flour\n-3 eggs", "3 eggs"),
        ("It opened in 1932.¹² It", "1932"),
        ("On May 12 250 were sold.", "250"),
        ("It was cold - 20 men left.", "20"),
        ("A Denver-based firm.", "Denver"),
        ("A 24-yard line.", "24"),
        ("The war of 1914-1918.", "1918"),
        ("In the mid-1990s.", "1990s"),
        ("Tesla's lab.", "Tesla"),
        ("Tea and/or milk.", "milk"),
        ("It ended in Paris.The end.", "Paris"),
        ("会議は大阪で", "大阪"),
    ],
)
def test_prose_and_a_lists_dash_may_be_cut(text, part):
    place = text.index(part), text.index(part) + len(part)
    assert whole_units(text, *place) == place


@pytest.mark.parametrize("text", ["Change:\n-3%\n-see note", "-3 degrees at night\n-5 by day", "-3 m\n-5 m", "-5–-3"])
def test_a_dash_that_may_be_a_sign_is_kept(text):
    assert whole_units(text, text.index("3"), text.index("3") + 1)[0] == text.index("-3")


@pytest.mark.parametrize("copies", [2, 3, 50])
def test_an_answer_does_not_run_from_one_copy_to_the_next(reader, copies):
    best, *rest = reader.answers("When did the bridge open?", "The bridge opened in 1932. " * copies, top_k=3)
    assert (best.answer, best.score > 0.7) == ("1932", True)
    assert all(span.score < 0.1 for span in rest)


def test_builtin_gives_whole_values(reader):
    for record in map(json.loads, (AWKWARD / "probes.jsonl").read_text().splitlines()[:16]):
        assert record["answers"][0] in reader.answer(record["question"], record["context"]).answer


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 5))
def test_answers_are_those_of_greedy_brute_force(seed, words, longest):
    tokens = [f"w{chr(97 + n)}" for n in range(words)]
    start, end = np.random.default_rng(seed).normal(size=(2, 1, 8 * -(-words // 8)))[:, 0]
    spans = [(a, b) for a in range(words) for b in range(a, min(a + longest, words))]
    expected = []
    for a, b in sorted(spans, key=lambda span: -start[span[0]] - end[span[1]]):
        if all(b < first or last < a for first, last in expected):
            expected.append((a, b))
    got = random_model(seed, max_span_tokens=longest).answers("?", " ".join(tokens), top_k=99)
    assert [span.answer for span in got] == [" ".join(tokens[a : b + 1]) for a, b in expected]


def test_every_way_in_gives_rivals_that_do_not_overlap(builtin, tmp_path, mcrun):
    text = (
        "The ferry stops at the Old Harbour. In summer the ferry also stops at Gull Island. "
        "On Sundays the ferry stops at Norvik."
    )
    record = {"question": "Where does the ferry stop?", "context": text}
    answers = [span.answer for span in builtin.answers(**record, top_k=3)]
    assert sorted(answers) == ["Gull Island", "Norvik", "Old Harbour"]
    (line,) = mcrun("predict", "builtin", write_lines(tmp_path / "a.jsonl", [record]), "--top-k", 3).lines
    assert [each["answer"] for each in line["answers"]] == answers
    assert [each["answer"] for each in builtin.explain(**record)["answers"]][:3] == answers
    all_found = "-o", "{'decoding.found_threshold': null}"
    shown = mcrun("ask", "builtin", record["question"], write_lines(tmp_path / "a.txt", [text]), *all_found).out
    assert regex.findall(r"\[\[(.*)\]\]", shown) == answers


@pytest.mark.parametrize(
    "others",
    [[FERRY, FERRY], ["Orla Brennick launched the ferry."], ["ORLA BRENNICK launched it.", FERRY + " It sank."]],
)
def test_passages_that_agree_give_one_answer_with_no_lower_score(reader, others):
    best, *rest = reader.answers(WHO, [FERRY, *others], top_k=3)
    assert best.answer.lower() == "orla brennick"
    assert best.score >= reader.answer(WHO, FERRY).score - 1e-5
    assert not any("brennick" in span.answer.lower() for span in rest)


def test_a_passage_that_disagrees_does_lower_the_score(reader):
    rival = FERRY.replace("Orla Brennick", "Tomas Eide")
    assert reader.answer(WHO, [FERRY, rival]).score < reader.answer(WHO, FERRY).score / 2


def test_copies_within_one_text_share_their_probability():
    year = WordFeaturizer(RegexTokenizer()).encode("1932").ids["shape"][0]

    def network(batch):
        return 2 * [np.where(batch["shape_ids"][batch["passage"]] == year, 2.0, -1.0)]

    model = Answerer(
        Predictor(WordFeaturizer(RegexTokenizer(), window_tokens=8, overlap_tokens=4), FakeNetwork(network), Decoding())
    )
    once, often = (model.answer("?", "It opened in 1932 . " * copies) for copies in (1, 7))
    assert often.score == pytest.approx(once.score)


DISGUISES = [
    lambda word: word,
    lambda word: unicodedata.normalize("NFD", word),
    lambda word: word.replace("fl", "ﬂ").replace("ff", "ﬀ").replace("fi", "ﬁ"),
    lambda word: "".join(chr(ord(sign) + 0xFEE0) if sign.isascii() else sign for sign in word),
    *(
        lambda word, sign=sign: word[:1] + sign + word[1:]
        for sign in ("\xad", "\xad\n", "\u200b", "\u200c", "\u200d", "\u2060")
    ),
]
WORDS = st.lists(
    st.tuples(
        st.sampled_from(["The", "flood", "coffee", "Zürich", "first", "1955", "-4,200", "café", "came."]),
        st.sampled_from(DISGUISES),
    ),
    min_size=1,
    max_size=12,
)


@pytest.fixture(scope="module", params=["builtin", "transformer", "two_stages"])
def model(request, tmp_path_factory):
    if request.param == "builtin":
        return request.getfixturevalue("builtin")
    skimmer = "builtin" if request.param == "two_stages" else None
    return mc_plugins.load(f"hf://{tiny_bert(tmp_path_factory.mktemp('bert'))}", skimmer=skimmer, device="cpu")


@given(WORDS, WORDS, st.sampled_from([" ", "\xa0", "\u3000"]))
def test_a_text_and_its_normal_form_get_the_same_answer(model, question, context, space):
    plain = [" ".join(word for word, _ in words) for words in (question, context)]
    odd = [space.join(disguise(word) for word, disguise in words) for words in (question, context)]
    expected, got = model.answers(*plain, top_k=3), model.answers(*odd, top_k=3)
    assert [(normalize(span.answer).text, span.score) for span in got] == [
        (span.answer, span.score) for span in expected
    ]
    assert all(odd[1][span.start : span.end] == span.answer for span in got)


def test_builtin_reads_ligatures(reader):
    records = map(json.loads, (AWKWARD / "ligatures.jsonl").read_text("utf-8").splitlines())
    assert [each.best.answer for each in reader.stream(records)] == ["1955", "1955", "5 euros", "5 euros"]


@pytest.mark.parametrize("text", ["10² m and ½ µg…", "会議は、大阪（本社）！", "می‌خواهم", "👩‍👩‍👧", "น้ำ"])
def test_what_carries_meaning_stays(text):
    assert normalize(text).text == text


def test_a_question_in_capitals_is_read_as_the_plain_one(model):
    for question in (WHO, "When did Orla Brennick sail to Skarvoy?"):
        assert model.answers(question.upper(), FERRY) == model.answers(question, FERRY)


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("THE FEE IS DUE. QUOTE INV-17A.", "The fee is due. Quote INV-17A."),
        (
            "Note: WE ARE NOT LIABLE FOR ANY LOSS OF DATA Unless told.",
            "Note: we are not liable for any loss of data Unless told.",
        ),
        ("Signed by JOHN PAUL SMITH of NASA.", "Signed by JOHN PAUL SMITH of NASA."),
    ],
)
def test_a_clause_in_capitals_is_read_as_a_sentence(typed, seen):
    assert normalize_passage(typed).text == seen


def test_an_answer_in_capitals_is_given_as_it_stands(reader):
    assert reader.answer(WHO, FERRY.upper()).answer == "ORLA BRENNICK"


def test_an_explanation_points_into_the_text_as_given(reader):
    explained = reader.explain("WHEN DID IT OPEN?", "The ﬁrst bri\xaddge " + BRIDGE)
    assert [explained["context"][a:b] for a, b in explained["tokens"][:4]] == ["The", "ﬁrst", "bri\xaddge", "The"]


def test_training_sees_the_normal_form_with_its_answers_in_place():
    (seen,) = in_normal_form([Example(1, "WHICH ﬁLTER?".upper(), "A ﬁne oﬃce ﬁlter.", (Answer("oﬃce", 6),))])
    assert seen == Example(1, "Which filter?", "A fine office filter.", (Answer("office", 7),))


def test_a_vocabulary_in_another_form_is_still_found():
    listed = unicodedata.normalize("NFD", "zürich")
    vocabulary = Vocabulary({listed: 1}, {listed: 2})
    assert (vocabulary.vector_id("Zürich"), vocabulary.word_id("Zürich")) == (1, 2)


def test_space_that_a_tokenizer_keeps_as_tokens_is_no_part_of_an_answer():
    text = "a\n   copy \nb"
    offsets = np.array([[0, 1], [1, 5], [5, 9], [9, 11], [11, 12]])
    reading = reading_of(0, offsets, np.array([0.0, 9, 1, 0, 0]), np.array([0.0, 0, 1, 9, 0]), None)
    answers = [text[each.start : each.end] for each in Ranking({0: text}, [reading], Decoding(), True).answers()]
    assert answers == ["copy", "a", "b"]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Rent: 900\nDeposit: 1800", "900"),
        ("Item\tNet\tGross\nRope\t900\t1800", "900"),
        ("Rope     900     1800\nTent     5       6", "900"),
        ("It is 900\n\n1800 is more.", "900"),
        ("Send it to:\n900 Mill Road\nHolm 1800", "900 Mill Road\nHolm 1800"),
        ("The rent is between 900  and 1800.", "900  and 1800"),
    ],
)
def test_an_answer_may_be_kept_within_its_field_or_cell(text, kept):
    offsets = np.array(RegexTokenizer().spans(text))
    start = np.where(offsets[:, 0] == text.index("900"), 9.0, 0)
    end = np.where(offsets[:, 0] == text.index("1800"), 5.0, 0) + np.where(start > 0, 4.0, 0)
    readings = [reading_of(0, offsets, start, end, 20)]
    for is_on, wanted in ((False, text[text.index("900") : text.index("1800") + 4]), (True, kept)):
        best = next(Ranking({0: text}, readings, Decoding(respect_layout=is_on), whole=False).answers())
        assert text[best.start : best.end] == wanted


def test_in_a_long_text_the_window_with_the_questions_words_wins_a_near_tie():
    featurizer = WordFeaturizer(RegexTokenizer(), window_tokens=4, overlap_tokens=0)
    text = "Sheep graze here . " * 8 + "Orla launched it ."

    def logits_of(batch):
        first = np.arange(batch["passage_mask"].shape[1]) == 0
        lead = np.where(batch["passage"][:, :1] == np.bincount(batch["passage"][:, 0]).argmax(), 0.1, 0.0)
        return ((first * (5 + lead)).astype(np.float32),) * 2

    for weight, wanted in ((0, "Sheep"), (1, "Orla")):
        predictor = Predictor(featurizer, FakeNetwork(logits_of), Decoding(relevance_weight=weight))
        assert Answerer(predictor).answer("Who launched it?", text).answer == wanted
