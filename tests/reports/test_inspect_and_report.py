import json
import shutil

from samples import BRIDGE, write_lines

from mc_plugins import Answer, Example, Prediction, Span
from mc_plugins.inference.evaluation import Evaluation
from mc_plugins.reports.analysis import breakdown, confident_mistakes


def test_inspect_counts_what_limits_and_tokens_lose(tmp_path, mcrun):
    records = [
        {"question": "When did it open?", "context": "It opened in 1987.", "answer": "7", "answer_start": 3},
        {"question": "What?", "context": "the old mill of granite and slate", "answer": "old mill"},
    ]
    data = write_lines(tmp_path / "a.jsonl", records)
    options = "--max-passage-tokens", 6, "--vectors", "bundled://tiny_vectors.txt", "--vector-dim", 10
    findings = mcrun("inspect", data, "--json", *options).json
    assert (findings["moved_offsets"], findings["dropped_by_limits"], findings["best_possible"]["f1"]) == (1, 1, 50)
    assert findings["lengths"]["answer"]["counts"] == [0, 1, 1]
    assert "1987" in findings["vector_coverage"]["commonest_missing"]
    assert "would drop 1 questions (50.00%)" in mcrun("inspect", data, "--plot", tmp_path / "p.png", *options).out
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_groups_mistakes_and_coverage_by_hand():
    examples = [Example(n, q, BRIDGE, (Answer("1932", 21),)) for n, q in enumerate(["When?", "By whom?", "And when?"])]
    spans = [Span("1932", 21, 25, 0.9), Span("granite", 42, 49, 0.2), Span("bridge", 4, 10, 0.7)]
    evaluation = Evaluation(examples, [Prediction((span,), 0, 0) for span in spans])
    assert {word: group["f1"] for word, group in breakdown(evaluation)["question word"].items()} == {
        "who": 0,
        "when": 50,
    }
    assert [case["predicted"][1] for case in confident_mistakes(evaluation, 5)] == ["bridge", "granite"]
    assert evaluation.metrics()["coverage"]["50%"] == {"exact_match": 50, "f1": 50, "total": 2, "min_score": 0.7}


def test_a_report_is_one_file_in_which_text_stays_text(tiny_run, tmp_path, mcrun):
    runs = [shutil.copytree(tiny_run, tmp_path / name) for name in ("<script>x", "_$\\frac$")]
    data = write_lines(tmp_path / "a.jsonl", [{"question": "<script>q", "context": "<script>c", "answer": "nowhere"}])
    options = (
        "--data",
        data,
        "--output-file",
        tmp_path / "r.html",
        "--plots-dir",
        tmp_path / "plots",
        "--plot-format",
        "svg",
    )
    assert mcrun("report", *runs, *options).status == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;q" in page
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 3
    curves = (tmp_path / "plots" / "learning_curves.svg").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in curves
    assert "_$\\frac$" in curves


def test_explain_gives_every_map_for_the_window_of_the_answer(tiny_run, mcrun):
    passage = "The mill is old. " * 40 + BRIDGE
    first, second = json.loads(
        mcrun("explain", tiny_run, "--context", passage, "-q", "When?", "-q", "Made of what?", "--json").out
    )
    names = ["question gate", "memory pass 1", "memory pass 2", "start probability", "end probability"]
    assert list(first["token_maps"]) == names
    assert {len(values) for values in first["token_maps"].values()} == {len(first["tokens"])}
    assert first["tokens"][0][0] <= first["answers"][0]["start"] < first["tokens"][-1][1]
    assert {round(sum(row), 3) for row in second["attention_maps"]["attention"]} == {1}
    assert len(second["attention_maps"]["attention"][0]) == 4
