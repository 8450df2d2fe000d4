"""What a model and its run keep of private data, and what the library changes in the program that hosts it."""

import gzip
import json
import os
import re
import subprocess
import sys

import pytest
from samples import AWKWARD, quick_config, tiny_bert, write_lines

import mc_plugins
from mc_plugins import Example, testing
from mc_plugins.config.jsonnet import load_config
from mc_plugins.data.features.vectors import VectorFile
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.tokenizers import RegexTokenizer

SECRETS = re.findall(r"(?:Account|Password): (\w+)", (AWKWARD / "leak.csv").read_text())


def everything_in(folder):
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    return b"\n".join(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data for data in files)


@pytest.mark.parametrize("start", ["builtin", "a paper's model", "scratch"])
def test_no_word_of_one_passage_reaches_a_run_or_its_export(start, tiny_run, tmp_path, mcrun):
    data, run, once = AWKWARD / "leak.csv", tmp_path / "run", {"trainer.num_epochs": 1}
    if start == "scratch":
        changes = {
            "train_data_path": data,
            "featurizer": {"vectors": None, "min_word_count": 1},
            "model.embedder.0.dim": 4,
        }
        mc_plugins.train(testing.tiny_config("fast", [once, changes]), run, device="cpu")
    else:
        mc_plugins.finetune("builtin" if start == "builtin" else tiny_run, data, run, overrides=once, device="cpu")
    assert mcrun("export", run, tmp_path / "exported").status == 0
    kept = everything_in(tmp_path)
    assert len(set(SECRETS)) == 24
    assert [secret for secret in SECRETS if secret.encode() in kept] == []
    assert b'"password"' in kept


def test_a_word_needs_five_distinct_passages_in_every_table(tmp_path):
    passages = [f"note {n} common" + " rare 秘" * (n < 4) for n in range(5)]
    copies = [passages[0].upper(), passages[0].replace(" ", "  ")]
    examples = [Example(1, f"Which hidden {n // 9}?", text) for n, text in enumerate(9 * (passages + copies))]
    vectors = VectorFile(str(write_lines(tmp_path / "v.txt", ["note 1", "rare 2", "common 3"])), 1, max_words=1)
    options = {"min_word_count": 1, "tuned_words": 99, "min_character_count": 1, "match_features": True}
    for least, is_kept in ((5, False), (1, True)):
        featurizer = WordFeaturizer(RegexTokenizer(), vectors=vectors, min_word_passages=least, **options)
        featurizer.fit(examples)
        tables = json.loads(featurizer.files()["vocabulary.json"])
        assert all("common" in tables[name] for name in ("vectors", "words", "rarity"))
        assert "which" in tables["words"]
        assert ["rare" in tables[name] for name in ("vectors", "words", "rarity")] == [is_kept] * 3
        assert ("秘" in tables["characters"]) == is_kept


def test_one_question_asked_of_many_passages_keeps_its_words_private():
    featurizer = WordFeaturizer(RegexTokenizer(), min_word_count=1)
    featurizer.fit([Example(n, "Is hunter2 right?", f"note {n}") for n in range(9)])
    assert list(featurizer.vocabulary.words) == ["note"]


@pytest.mark.parametrize(("name", "least"), [("gated_bidaf", 1), ("dmn_gru", 1), ("fast", None), ("quickstart", None)])
def test_only_the_papers_configs_count_every_word(name, least):
    assert load_config(name)["featurizer"].get("min_word_passages") == least


def test_the_key_of_a_signed_link_stays_out_of_the_archive_and_the_log(tmp_path, monkeypatch):
    monkeypatch.setenv("MCRUN_DATA", str(tmp_path))
    write_lines(
        tmp_path / "a.jsonl",
        [{"id": "hunter2", "question": "?", "context": "the mill", "answer": a} for a in ("mill", "y")],
    )
    link = "https://me:hunter2@data.invalid/a.jsonl?signature=hunter2"
    mc_plugins.train(quick_config({"train_data_path": link}), tmp_path / "run", device="cpu")
    (tmp_path / "run" / "config.json").unlink()  # Recovery needs the whole link.
    assert b"hunter2" not in everything_in(tmp_path / "run")
    assert "https://data.invalid/a.jsonl" in (tmp_path / "run" / "out.log").read_text()


HOST = """
import csv, logging, os, random, sys
from pathlib import Path
import huggingface_hub, numpy, onnxruntime.quantization, pooch, torch, torch._dynamo, transformers, uvicorn
import mc_plugins.training.run
from mc_plugins import testing
from mc_plugins.cli.serve import serve
from mc_plugins.inference.saving import export_model

def settings():
    loggers = [(x.level, x.handlers[:], x.filters[:]) for x in map(logging.getLogger, (None, "transformers"))]
    bars = transformers.logging.is_progress_bar_enabled(), huggingface_hub.utils.are_progress_bars_disabled()
    draws = random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    threads = os.environ.get("OMP_NUM_THREADS")
    return csv.field_size_limit(), logging.root.manager.disable, loggers, bars, draws, threads

os.environ.pop("OMP_NUM_THREADS", None)
logging.disable(logging.DEBUG)
before = settings()
mc_plugins.train(testing.tiny_config("fast", {"train_data_path": "a.csv", "holdout": None}), "run", device="cpu")
export_model("run", Path("exported"), int8=True)
mc_plugins.load("hf://bert").answer("?", "x")
uvicorn.Server.run = lambda *_: None
serve("exported", port=0)
for old, new in zip(before, settings()):
    assert old == new, new
"""


def test_a_host_program_sees_no_change(tmp_path):
    tiny_bert(tmp_path / "bert")
    write_lines(tmp_path / "a.csv", ["question,context,answer,notes", "Where?,At the mill.,mill," + "x" * 200_000])
    finished = subprocess.run([sys.executable, "-c", HOST], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr[-2000:]


@pytest.mark.parametrize(("copies", "is_kept"), [(7, False), (90, True)])
def test_edited_copies_of_a_passage_are_one_unless_they_are_a_template(copies, is_kept):
    text = "Dear Ada, your new password is hunter2 and it works from Monday on. Note"
    featurizer = WordFeaturizer(RegexTokenizer(), min_word_count=1)
    featurizer.fit([Example(n, "?", f"{text} {n}") for n in range(copies)])
    assert ("hunter2" in featurizer.vocabulary.words) == is_kept


@pytest.mark.parametrize("work", ["mc_plugins.load().answer('When?', 'In 1932.')", "mc_plugins.load(precision='int8')"])
def test_onnxruntime_keeps_no_telemetry_and_the_environment_is_left_as_it_was(work, tmp_path):
    program = f"import os, mc_plugins; {work}; assert 'ORT_DISABLE_TELEMETRY' not in os.environ"
    bare = {"HOME": str(tmp_path), "MCRUN_CACHE": os.environ["MCRUN_CACHE"], "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", program], env=bare, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
