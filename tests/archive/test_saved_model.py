import json
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from samples import BRIDGE, FIXTURES, everything_under

import mc_plugins
from mc_plugins import testing
from mc_plugins.archive import Archive, SavedNetwork
from mc_plugins.archive.container import read_members
from mc_plugins.archive.tensors import unpack

EXPORTED = FIXTURES / "format_2" / "exported"
FILES = ["meta.json", "config.json", "featurizer/vocabulary.json", "model.onnx", "weights.safetensors"]


@pytest.mark.parametrize("form", ["archive", "folder"])
def test_several_networks_come_back_whole_with_each_weight_stored_once(form, tmp_path):
    table, zeros = np.arange(6000, dtype=np.float32).reshape(-1, 3), np.zeros(2, np.float32)
    networks = {
        "main": SavedNetwork({"a.json": b"1"}, {"table": table, "bias": zeros, "other_bias": zeros}),
        "second": SavedNetwork({"a.json": b"2"}, {"words": table.copy(), "bias": zeros + 1}, b"graph", {"w": "words"}),
        "third": SavedNetwork({}, {"table": table, "bias": zeros + 1, "steps": np.array(3)}, b"int8", {}, False),
    }
    archive, path = Archive({}, {}, networks), tmp_path / "model"
    (archive.write if form == "archive" else archive.write_folder)(path)
    read = Archive.read(path).networks
    np.testing.assert_equal(*({name: vars(each) for name, each in side.items()} for side in (read, networks)))
    stored = unpack(read_members(path)["weights.safetensors"], path)
    assert sorted(stored) == ["bias", "network_second/bias", "network_third/steps", "other_bias", "table"]


def test_networks_that_no_spec_combines_are_not_answered_with_by_half(tmp_path):
    alone = Archive.read(EXPORTED)
    Archive(alone.spec, {}, dict.fromkeys(["main", "reader"], alone.only_network)).write(tmp_path / "two.tar.gz")
    with pytest.raises(mc_plugins.McError, match="has the networks main, reader"):
        mc_plugins.load(tmp_path / "two.tar.gz")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["a changed digit", "cut short", "deleted"])
def test_damage_to_any_file_of_an_export_is_refused_in_one_line_and_left(name, harm, tmp_path, mcrun):
    folder = shutil.copytree(EXPORTED, tmp_path / "exported")
    data = (folder / name).read_bytes()
    if harm == "deleted":
        (folder / name).unlink()
    else:
        (folder / name).write_bytes(data[:-9] if harm == "cut short" else data.replace(b"2", b"3", 1))
    before = everything_under(folder)
    message = mcrun("calibrate", folder, "bundled://quickstart_dev.json").error
    assert (name in message, message.count("\n")) == (True, 1)
    assert everything_under(folder) == before


def test_a_newer_export_is_neither_read_nor_replaced(tiny_run, tmp_path, mcrun):
    folder = shutil.copytree(EXPORTED, tmp_path / "exported")
    (folder / "meta.json").write_text(json.dumps({"format_version": 3, "package_version": "9.0"}))
    before = everything_under(folder)
    for command in (("calibrate", folder, testing.TINY_DATA), ("export", tiny_run, folder)):
        assert "has format version 3, from mc_plugins 9.0" in mcrun(*command).error
    assert everything_under(folder) == before


def test_line_endings_that_git_has_changed_are_no_damage(tmp_path):
    folder = shutil.copytree(EXPORTED, tmp_path / "exported")
    for path in folder.rglob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert mc_plugins.load(folder).answer("When?", BRIDGE) == mc_plugins.load(EXPORTED).answer("When?", BRIDGE)


def test_tensors_of_every_type_that_torch_saves_are_read():
    types = [torch.bfloat16, torch.float16, torch.float64, torch.bool, torch.uint8, torch.int64]
    tensors = {str(kind): torch.tensor([[0, 1.5, 3]]).to(kind) for kind in types}
    read = unpack(safetensors.torch.save(tensors), "it")
    assert {name: array.tolist() for name, array in read.items()} == {name: x.tolist() for name, x in tensors.items()}
