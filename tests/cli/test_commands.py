import gzip
import json
import os
import subprocess
import sys

import pytest
from samples import BRIDGE, MCRUN, config_file, start, write_lines

from mc_plugins import testing
from mc_plugins.sources.locations import BUNDLED

ASKED = {"question": "When did the bridge open?", "context": BRIDGE}


def test_validation_evaluate_and_predict_then_score_agree(tiny_run, tmp_path, mcrun):
    data, best = testing.TINY_DATA, json.loads((tiny_run / "metrics.json").read_text())["best_validation_f1"]
    files = "--output-file", tmp_path / "m.json", "--predictions-output-file", tmp_path / "p.json"
    assert (
        mcrun("evaluate", tiny_run, data, *files).json["f1"]
        == json.loads((tmp_path / "m.json").read_text())["f1"]
        == best
        > 0
    )
    mcrun("predict", tiny_run / "model.tar.gz", data, "--output-file", tmp_path / "p.jsonl")
    assert [mcrun("score", data, tmp_path / name).json["f1"] for name in ("p.json", "p.jsonl")] == [best, best]


def test_a_bad_record_costs_only_itself(tiny_run, tmp_path, mcrun, monkeypatch):
    monkeypatch.setenv("MCRUN_MAX_RECORD_CHARS", "1000")
    bad = {
        "not valid JSON": "{oops",
        "'context' is empty": ASKED | {"context": " \n"},
        "'question' is missing": ASKED | {"question": None},
        "'question' must be a string, not a number": ASKED | {"question": 7},
        "a record must be an object": "5",
        "half of a surrogate pair": ASKED | {"context": "\ud83d"},
        "'contexts[1]' must be a string": {"question": "?", "contexts": ["a", 1]},
        "set MCRUN_MAX_JSON_DEPTH": '{"id": ' + "[" * 200 + "]" * 200 + "}",
        "set MCRUN_MAX_RECORD_CHARS": ASKED | {"context": "a " * 2000},
    }
    ids = [7, "7", None, [1.5], 7]
    good = [{"id": each, "question": "?", "passage": "x"} for each in ids]
    result = mcrun("predict", tiny_run, write_lines(tmp_path / "a.jsonl", [*bad.values(), "", *good]))
    assert result.status == 1
    for number, (message, line) in enumerate(zip(bad, result.lines, strict=False), start=1):
        assert line.keys() == {"id", "error", "record", "where"}
        assert line["error"].startswith(f"line {number}: ")
        assert message in line["error"]
    answered = [(line["id"], line["answer"], line["record"], line["where"]) for line in result.lines[len(bad) :]]
    assert answered == [(each, "x", 10 + n, f"line {11 + n}") for n, each in enumerate(ids)]


def test_predict_takes_a_pretty_printed_file_an_empty_one_and_shards(tiny_run, tmp_path, mcrun):
    document = json.loads((BUNDLED / "tiny.json").read_text())
    (path := tmp_path / "pretty.json").write_text(json.dumps(document, indent=2))
    ids = [qa["id"] for paragraph in document["data"][0]["paragraphs"] for qa in paragraph["qas"]]
    assert [line["id"] for line in mcrun("predict", tiny_run, path, "--batch-size", 5).lines] == ids
    assert [line["id"] for line in mcrun("predict", tiny_run, path, "--shard", "2/5").lines] == ids[2::5]
    assert mcrun("predict", tiny_run, write_lines(tmp_path / "empty.jsonl", []))[:2] == (0, "")


def test_top_k_and_contexts(tmp_path, mcrun):
    records = [ASKED, {"question": ASKED["question"], "contexts": ["Bees hum.", BRIDGE]}]
    one, several = mcrun(
        "predict", "builtin", write_lines(tmp_path / "a.jsonl", records), "--top-k", 3, "--max-span-tokens", 1
    ).lines
    assert list(one) == ["id", "answer", "start", "end", "score", "found", "answers", "record", "where"]
    assert [list(each) for each in one["answers"]] == [["answer", "start", "end", "score", "found"]] * 3
    assert all(" " not in each["answer"] for each in one["answers"])
    assert (several["answer"], several["context_index"]) == ("1932", 1)


def test_repeated_ids_are_reported_and_scored_against_their_own_answers(tiny_run, tmp_path, mcrun):
    data = write_lines(
        tmp_path / "a.jsonl", [{"id": 1, "question": "Which?", "context": word, "answer": word} for word in "xy"]
    )
    result = mcrun("evaluate", tiny_run, data, "--predictions-output-file", tmp_path / "p.json")
    assert "1 ids repeat" in result.err
    assert result.json["f1"] == mcrun("score", data, tmp_path / "p.json").json["f1"] == 100


def test_an_answer_past_the_limit_stays_in_the_denominator(tiny_run, tmp_path, mcrun):
    data = write_lines(
        tmp_path / "a.jsonl", [{"question": "?", "context": text, "answer": text} for text in ("x", "y z")]
    )
    assert mcrun("evaluate", tiny_run, data, "--max-span-tokens", 1).json["exact_match"] == 50


def test_the_reader_of_the_training_data_steps_in_for_files_like_it(tmp_path, mcrun):
    data = write_lines(tmp_path / "a.csv", ["Frage;Text;Antwort", "Wo?;mill;mill"])
    reader = {"type": "csv", "columns": {"question": "Frage", "context": "Text", "answer": "Antwort"}}
    config = config_file(tmp_path, {"dataset_reader": reader, "train_data_path": data, "validation_data_path": None})
    mcrun("train", config, "-s", tmp_path / "run")
    assert mcrun("evaluate", tmp_path / "run", data).json["f1"] == 100
    assert mcrun("evaluate", tmp_path / "run", testing.TINY_DATA).json["total"] == 24


def test_a_failure_leaves_the_output_file_and_an_input_is_never_one(tiny_run, tmp_path, mcrun):
    output, data = (
        write_lines(tmp_path / "out", ["old"]),
        write_lines(tmp_path / "a.jsonl", [ASKED | {"answer": "1932"}] * 200),
    )
    (tmp_path / "alias").symlink_to(data)
    for command in ("predict", "evaluate"):
        for target in (data, tmp_path / "alias", tiny_run / "model.tar.gz"):
            assert "is also an input" in mcrun(command, tiny_run, data, "--output-file", target).error
    data.write_bytes(gzip.compress(data.read_bytes())[:-9])
    for command in ("predict", "evaluate"):
        assert "cut short" in mcrun(command, tiny_run, data, "--output-file", output).error
    assert output.read_text() == "old\n"
    assert not list(tmp_path.glob(".*"))


def test_an_input_is_known_under_any_of_its_names(tmp_path, mcrun, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    data = write_lines(tmp_path / "a.jsonl", [ASKED])
    assert "is also an input" in mcrun("predict", "builtin", "~/a.jsonl", "--output-file", data).error


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "nowhere", "-"], "nowhere: no such model"),
        (["predict", "builtin", "gone.jsonl"], "gone.jsonl: no such file"),
        (["predict", "builtin", testing.TINY_DATA, "--device", "cuda:99"], "the device 'cuda:99' is not there"),
        (["predict", "builtin", "-", "--top-k", 10**6], "set MCRUN_MAX_TOP_K"),
        (["predict", "builtin", "-", "--shard", "2/2"], "I from 0 to N - 1"),
        (["evaluate", "builtin", testing.TINY_DATA, "-o", "{decodng: {}}"], "did you mean 'decoding'"),
        (["score", testing.TINY_DATA, "bundled://questions.jsonl"], "neither an object of {id: answer}"),
        (["train", "quickstart", "-o", "{oops"], "overrides:1:"),
        (["train", "quickstart", "--precision", "fp8"], "trainer.precision: should be"),
        (["train", "quickstart", "--include-package", "not_a_module"], "No module named 'not_a_module'"),
        (["components", "Encoder"], "Known: "),
    ],
)
def test_a_mistake_is_one_message(mcrun, arguments, message):
    assert message in mcrun(*arguments).error


def test_a_missing_extra_is_one_line(mcrun, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "needs the 'serve' extra" in mcrun("serve", "builtin").error


def test_a_dry_run_prints_the_model_and_writes_nothing(tmp_path, mcrun, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out = mcrun("train", "quickstart", "--dry-run").out
    assert "GatedDocumentEncoder" in out
    assert "1,200 questions" in out
    assert not list(tmp_path.iterdir())


def test_a_plugin_in_the_working_directory_loads_only_when_named(tmp_path):
    source = (
        "from mc_plugins.nn import Seq2SeqEncoder as S\n@S.register('mine')\n"
        "class Mine(S):\n  def __init__(self, depth: int = 3): pass"
    )
    write_lines(tmp_path / "my_parts.py", [source])
    listings = [
        start("components", "seq2seqencoder", *more, cwd=tmp_path) for more in ([], ["--include-package", "my_parts"])
    ]
    assert ["depth: int = 3" in each.communicate()[0] for each in listings] == [False, True]


def test_ask_shows_file_line_and_sentence_without_control_characters(tmp_path, mcrun):
    (tmp_path / "a.txt").write_text("Bees hum.")
    (tmp_path / "b\x1b.txt").write_bytes(
        "Rain fell.\r\n\r\nThe \x1b\x07\x9bbridge\u202e opened\r\nin 1932. It is long.".encode()
    )
    out = mcrun("ask", "builtin", ASKED["question"], tmp_path / "a.txt", tmp_path / "b\x1b.txt", "--top-k", 1).out
    place, sentence = out.splitlines()
    assert place.startswith(f"{tmp_path}/b .txt:4: 1932  (score 0.")
    assert sentence == "    The bridge opened in [[1932]]."


def test_predict_answers_a_pipe_that_stays_open(exported_builtin):
    process = start("predict", exported_builtin, "-", stdin=subprocess.PIPE)
    for number in range(2):
        print(json.dumps(ASKED | {"id": number}), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["id"] == number
    assert process.communicate(timeout=20) == ("", "")


def test_an_ascii_locale_changes_nothing(tmp_path):
    record = {"id": "Łódź", "question": "Gdzie?", "context": "Łódź", "answer": "Łódź"}
    (data := tmp_path / "Łódź.jsonl").write_text(
        "\ufeff" + json.dumps(record, ensure_ascii=False) + "\r\n", encoding="utf-8"
    )
    (vectors := tmp_path / "v.txt").write_text("łódź 1 2\r\n", encoding="utf-8")
    config = config_file(tmp_path, {"train_data_path": data, "featurizer.vectors": {"path": vectors, "dim": 2}})
    config.write_text(json.dumps(json.loads(config.read_text()), ensure_ascii=False), encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = tmp_path / "bieg_ż"
    subprocess.run(
        [*MCRUN, "train", config, "-s", run, "-o", f"{{validation_data_path: '{data}'}}"], env=ascii_only, check=True
    )
    out = subprocess.run([*MCRUN, "predict", run, data], env=ascii_only, capture_output=True, check=True).stdout
    assert out.decode().startswith('{"id": "Łódź", "answer": "Łódź", "start": 0, "end": 4,')
