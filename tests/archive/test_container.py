import gzip
import io
import json
import pickle
import shutil
import tarfile

import pytest
from samples import BRIDGE, quick_config

import mc_plugins
from mc_plugins.archive import Archive
from mc_plugins.archive.checksums import with_checksums
from mc_plugins.archive.container import read_members
from mc_plugins.errors import McError
from mc_plugins.sources.locations import BUNDLED


def repack(source, target, change):
    entries = [(tarfile.TarInfo(name), data) for name, data in read_members(source / "model.tar.gz").items()]
    with tarfile.open(target, "w:gz") as tar:
        for info, data in change(entries):
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return target


def replaced(name, data):
    return lambda entries: [(info, data if info.name == name else old) for info, old in entries]


def forged(name, data):
    """Replaces a file as someone would who also mends the checksums."""

    def change(entries):
        members = {info.name: old for info, old in entries} | {name: data}
        meta = json.loads(members.pop("meta.json"))
        del meta["checksums"]
        members["meta.json"] = json.dumps(with_checksums(meta, members)).encode()
        return [(info, members[info.name]) for info, _ in entries]

    return change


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
        (forged("weights.safetensors", pickle.dumps(Payload())), "not a whole safetensors file"),
        (replaced("meta.json", b'{"format_version": 99, "package_version": "9.0"}'), "format version 99.*Upgrade"),
        (replaced("config.json", b"import 'other.jsonnet'"), "config.json is damaged"),
        (
            forged("config.json", b'{"featurizer": {}, "model": "os.system", "decoding": {}}'),
            "unknown Model 'os.system'.*install the plugin",
        ),
        (forged("featurizer/vocabulary.json", b"{}"), "featurizer files are damaged"),
        (lambda entries: entries[:-1], "it has no weights.safetensors"),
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
    assert (meta["format_version"], meta["package_version"]) == (2, mc_plugins.__version__)
    assert len(meta["data"]["train"]["sha256"]) == 64
