import csv
import os

import pytest
from samples import BRIDGE, everything_under, write_lines

import mc_plugins
from mc_plugins.documents import text_passages
from mc_plugins.documents.asking import findings_of
from mc_plugins.documents.searching import Hit
from mc_plugins.types import Prediction, Question, Span

WHEN = "When did the bridge open?"
FILLER = "Sheep graze on the upper fields from spring until the first frost, and are then brought down. " * 4


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "farm").mkdir()
    for number in range(40):
        (folder / f"field_{number}.txt").write_text(f"Field {number}. {FILLER}")
    (folder / "valley.html").write_text(
        f"<h1>Crossings</h1>\n<script>x()</script>\n<p>{BRIDGE.replace('1932', '<b>1932</b>')}</p>"
    )
    return folder


def test_a_folder_is_searched_and_nothing_is_stored(folder, mcrun, tmp_path):
    before = everything_under(tmp_path)
    first, sentence = mcrun("ask", "builtin", WHEN, "farm").out.splitlines()[:2]
    assert first.startswith(os.path.join("farm", "valley.html") + ":3: 1932  (score 0.")
    assert sentence == "    The bridge opened in [[1932]]."
    assert everything_under(tmp_path) == before


def test_copies_of_an_answer_are_joined(folder, builtin):
    for name in ("a.txt", "b.md", "c.txt"):
        (folder / name).write_text(f"Report {name}. The bridge opened in 1932.")
    answers = [finding.answer for finding in mc_plugins.ask(builtin, WHEN, folder, top_k=5)]
    assert answers[0] == "1932"
    assert answers.count("1932") == 1


@pytest.mark.parametrize("key", ["threshold", "found_threshold"])
def test_a_best_guess_is_marked_as_one(folder, mcrun, key):
    doubting = "-o", f"{{'decoding.{key}': 1000}}"
    lines = mcrun("ask", "builtin", WHEN, "farm", *doubting).out.splitlines()
    assert len(lines) == 3
    assert lines[0].startswith("Not found")
    assert "1932  (a guess, score 0." in lines[1]
    (line,) = mcrun("ask", "builtin", WHEN, "farm", "--json", "--top-k", 1, *doubting).lines
    assert (line["answer"], line["found"]) == ("1932", False)


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (
            "It rained all through the night. The fee is\n$40 for each day of the stay. Pay first.",
            "The fee is $40 for each day of the stay.",
        ),
        ("Name: Ann Lee\nFee: $40\nDue: today", "Fee: $40"),
        ("Item\tPrice\tLeft\nSt. Ives tour\t$40\t3\nRope\t$9\t1", "St. Ives tour | $40 | 3"),
        ("Fees\n\n$40 is charged.", "$40 is charged."),
    ],
)
def test_an_answer_is_shown_in_its_sentence_or_line(text, sentence):
    (passage,) = text_passages(text)
    span = Span("$40", passage.text.index("$40"), passage.text.index("$40") + 3, 0.5)
    (finding,) = findings_of(Prediction((span,), 0, 0, guesses=(span,)), [Hit("a.txt", passage)])
    assert (finding.sentence, finding.sentence_start) == (sentence, sentence.index("$40"))
    assert finding.line == text[: text.index("$40")].count("\n") + 1


def test_a_prior_moves_a_passage_in_the_ranking(reader):
    passages = ("The bridge opened in 1932.", "The bridge opened in 1957.")
    asked = [Question(WHEN, passages, priors) for priors in ((0, -6), (-6, 0))]
    assert [each.best.answer for each in reader.predictor.answer_all(asked)] == ["1932", "1957"]


def test_records_need_no_context_with_an_index(folder, mcrun, tmp_path):
    mc_plugins.index(folder, "farm.index")
    (tmp_path / "asked.csv").write_text(f"Question,Answer\n{WHEN},1932\n,none\n")
    result = mcrun("predict", "builtin", "asked.csv", "--index", "farm.index")
    answer, refusal = result.lines
    assert (answer["answer"], answer["line"], answer["file"]) == ("1932", 3, os.path.join("farm", "valley.html"))
    assert (result.status, refusal["error"]) == (1, "line 3: 'question' is empty")
    mcrun("predict", "builtin", "asked.csv", "--index", "farm.index", "--output-file", "out.csv")
    row = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (row["predicted_answer"], row["sentence"]) == ("1932", "The bridge opened in 1932.")
    assert (
        "also an input"
        in mcrun("predict", "builtin", "asked.csv", "--index", "farm.index", "--output-file", "farm.index").error
    )


def test_evaluate_asks_the_index_and_not_the_contexts(folder, mcrun, tmp_path):
    mc_plugins.index(folder, "farm.index")
    records = [
        {"question": WHEN, "answer": "1932"},
        {"question": WHEN, "context": "It opened in 1850.", "answer": "1850"},
    ]
    figures = mcrun("evaluate", "builtin", write_lines(tmp_path / "gold.jsonl", records), "--index", "farm.index").json
    assert (figures["exact_match"], figures["total"]) == (50, 2)
    assert mc_plugins.evaluate("builtin", records[:1], index="farm.index")["exact_match"] == 100
