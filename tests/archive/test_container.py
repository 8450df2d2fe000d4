import dataclasses
import gzip
import io
import json
import pickle
import shutil
import tarfile

import pytest
from samples import BRIDGE, FIXTURES, quick_config

import mc_plugins
from mc_plugins.errors import McError
from mc_plugins.archive.container import Archive
from mc_plugins.inference.loading import load_copies
from mc_plugins.sources.locations import BUILTIN_MODEL, BUNDLED
from mc_plugins.types import Question


def repack(source, target, change):
    members = Archive.read(source / "model.tar.gz").members()
    entries = [(tarfile.TarInfo(name), data) for name, data in members.items()]
    with tarfile.open(target, "w:gz") as tar:
        for info, data in change(entries):
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return target


def replaced(name, data):
    return lambda entries: [(info, data if info.name == name else old) for info, old in entries]


def link(entries):
    info = tarfile.TarInfo("featurizer/more.json")
    info.type, info.linkname = tarfile.SYMTYPE, "../config.json"
    return [*entries, (info, b"")]


class Payload:
    def __reduce__(self):
        return open, ("ran", "w")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entries: [*entries, (tarfile.TarInfo("../escaped"), b"x")], "'../escaped' is no file of an mc_plugins"),
        (link, "is no file of an mc_plugins archive"),
        (replaced("weights.safetensors", pickle.dumps(Payload())), "not a whole safetensors file"),
        (replaced("meta.json", b'{"format_version": 99, "package_version": "9.0"}'), "format version 99.*Upgrade"),
        (replaced("config.json", b"import 'other.jsonnet'"), "config.json is damaged"),
        (replaced("config.json", b'{"model": "os.system"}'), "unknown Model 'os.system'.*install the plugin"),
        (replaced("featurizer/vocabulary.json", b"{}"), "featurizer files are damaged"),
        (lambda entries: entries[:-1], "lacks its config or its weights"),
    ],
)
def test_an_unsafe_or_broken_archive_is_refused_in_one_line(tiny_run, tmp_path, monkeypatch, change, message):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    path = repack(tiny_run, inner / "model.tar.gz", change)
    with pytest.raises(McError, match=message) as caught:
        mc_plugins.load(path)
    assert "\n" not in str(caught.value)
    assert set(tmp_path.rglob("*")) == {inner, path}


@pytest.mark.parametrize("kept", [0, 0.5, 0.9999])
def test_a_truncated_archive_is_refused(tiny_run, tmp_path, kept):
    data = (tiny_run / "model.tar.gz").read_bytes()
    (tmp_path / "cut.tar.gz").write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(McError, match=r"not a whole model\.tar\.gz"):
        mc_plugins.load(tmp_path / "cut.tar.gz")


def test_the_unpacked_size_is_limited(tiny_run, tmp_path, monkeypatch):
    monkeypatch.setenv("MCRUN_MAX_UNPACKED_BYTES", "5000")
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b"\n" * 10_000_000))
    message = "past the limit of 5,000 unpacked bytes; set MCRUN_MAX_UNPACKED_BYTES"
    with pytest.raises(McError, match=message):
        mc_plugins.load(tiny_run)
    with pytest.raises(McError, match=message):
        mc_plugins.train(quick_config({"train_data_path": tmp_path / "a.jsonl.gz"}), tmp_path / "run")


def test_an_archive_needs_nothing_of_its_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("UNRELATED_SECRET", "hunter2")
    (files := tmp_path / "files").mkdir()
    data, vectors = (shutil.copy(BUNDLED / name, files) for name in ("tiny.json", "tiny_vectors.txt"))
    paths = {"train_data_path": data, "validation_data_path": data, "featurizer.vectors.path": vectors}
    mc_plugins.train(quick_config(paths), files / "run")
    before = mc_plugins.load(files / "run").answers("When?", BRIDGE)
    moved = (files / "run" / "model.tar.gz").rename(tmp_path / "moved.tar.gz")
    shutil.rmtree(files)
    assert mc_plugins.load(moved).answers("When?", BRIDGE) == before
    assert b"hunter2" not in gzip.decompress(moved.read_bytes())
    meta = Archive.read(moved).meta
    assert (meta["format_version"], meta["package_version"]) == (1, mc_plugins.__version__)
    assert len(meta["data"]["train"]["sha256"]) == 64


def test_builtin_is_small_calibrated_and_never_abstains(builtin):
    decoding = builtin.predictor.decoding
    assert BUILTIN_MODEL.stat().st_size <= 25_000_000
    assert dataclasses.astuple(decoding.calibration) != (1.0, 0.0)
    assert decoding.threshold is None


@pytest.mark.parametrize("name", ["model.tar.gz", "run"])
def test_format_1_opens_and_answers_the_same(name):
    """These fixtures are never regenerated. Their runners-up overlap the best answers, which answers no longer do."""
    model = mc_plugins.load(FIXTURES / "format_1" / name, device="cpu")
    for record in json.loads((FIXTURES / "format_1" / "answers.json").read_text())[name]:
        best = model.answer(record["question"], record["context"])
        assert ([best.start, best.end], best.score) == (
            record["spans"][0],
            pytest.approx(record["scores"][0], abs=1e-4),
        )


def test_a_run_of_format_1_recovers_and_compares(tmp_path, mcrun):
    run = shutil.copytree(FIXTURES / "format_1" / "run", tmp_path / "run")
    before = json.loads((run / "metrics.json").read_text())
    assert mcrun("compare", run, "--format", "json").json["rows"][0]["f1_mean"] == before["best_validation_f1"]
    more = {"trainer.num_epochs": before["training_epochs"] + 1}
    mc_plugins.train(run / "config.json", run, overrides=more, recover=True, device="cpu")
    losses = [json.loads(path.read_text())["training_loss"] for path in sorted(run.glob("metrics_epoch_*"))]
    assert len(losses) == before["training_epochs"] + 1
    assert losses[-1] < losses[0] - 1


def test_copies_share_no_part_and_come_from_one_reading_of_the_file(tiny_run, tmp_path):
    path = shutil.copy(tiny_run / "model.tar.gz", tmp_path)
    copies = load_copies(path, None, "cpu", "fp32", 32)
    first = next(copies).predictor
    shutil.copy(BUILTIN_MODEL, path)
    second = next(copies).predictor
    assert first.featurizer is not second.featurizer
    assert first.network.model is not second.network.model
    asked = [Question("When did it open?", (BRIDGE,))]
    assert list(first.answer_all(asked)) == list(second.answer_all(asked))
