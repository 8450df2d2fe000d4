"""Only what the package wrote is its to replace, and it replaces that whole."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from samples import AWKWARD, BRIDGE, MCRUN, config_file, quick_config

import mc_plugins
from benchmarks.run_outcome import outcome
from mc_plugins import testing
from mc_plugins.archive import MAIN, Archive, SavedNetwork
from mc_plugins.runs.checkpoints import checkpoint_paths
from mc_plugins.sources.locations import BUNDLED


def test_the_file_behind_a_zip_member_or_a_url_is_an_input(tmp_path, mcrun, monkeypatch):
    monkeypatch.setenv("MCRUN_DATA", str(tmp_path))
    zipped, stand_in = (shutil.copy(AWKWARD / name, tmp_path) for name in ("z.zip", "noid.csv"))
    for source, target in ((f"({zipped})in.csv", zipped), ("https://data.invalid/noid.csv", stand_in)):
        assert "is also an input" in mcrun("predict", "builtin", source, "--output-file", target).error
        assert Path(target).read_bytes() == (AWKWARD / Path(target).name).read_bytes()


@pytest.mark.parametrize("name", ["metrics.json", "config.json", "checkpoint_000003.safetensors"])
def test_no_output_replaces_a_runs_own_file(tiny_run, tmp_path, mcrun, name):
    target = shutil.copytree(tiny_run, tmp_path / "run") / name
    assert "its run's own files" in mcrun("evaluate", tiny_run, testing.TINY_DATA, "--output-file", target).error


def test_json_is_never_written_over_a_document(tmp_path, mcrun):
    book = shutil.copy(AWKWARD / "cells.xlsx", tmp_path)
    assert "does not write .xlsx" in mcrun("evaluate", "builtin", testing.TINY_DATA, "--output-file", book).error


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_a_stream_is_written_to_and_never_replaced(exported_builtin, tmp_path):
    (log := tmp_path / "app.log").write_text("earlier\n")
    with log.open("a") as appended:
        command = ["predict", exported_builtin, AWKWARD / "noid.csv", "--output-file", "/dev/stdout"]
        subprocess.run([*MCRUN, *command], stdout=appended, check=True)
    first, *answers = log.read_text().splitlines()
    assert (first, len(answers)) == ("earlier", 3)


def test_force_deletes_only_what_a_run_wrote(tiny_run, tmp_path, mcrun):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    (run / "evaluations").mkdir()
    mine = ["evaluations/notes.json", "tensorboard/notes.txt", "checkpoint_1.bak", "checkpoint_1.safetensors"]
    mine += ["metrics_epoch_1_old.json", ".download.partial"]
    for name in mine:
        (run / name).write_text("mine")
    data = shutil.copy(BUNDLED / "tiny.json", run / "evaluations" / "train.json")
    (old_events,) = run.glob("tensorboard/events*")
    config = config_file(tmp_path, {"train_data_path": data, "trainer.num_epochs": 1})
    assert mcrun("train", config, "-s", run, "--force").json["finished"]
    assert [(run / name).read_text() for name in mine] == ["mine"] * len(mine)
    assert (data.exists(), (run / "metrics_epoch_1.json").exists()) == (True, False)
    assert (
        not old_events.exists() or old_events.read_bytes() != (tiny_run / "tensorboard" / old_events.name).read_bytes()
    )


def test_a_run_does_not_write_over_its_own_input(tiny_run, tmp_path, mcrun):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    data = shutil.copy(BUNDLED / "tiny.json", run / "metrics_epoch_7.json")
    assert "is an input" in mcrun("train", config_file(tmp_path, {"train_data_path": data}), "-s", run, "-f").error


class Killed(BaseException):
    pass


@pytest.mark.parametrize("has_old", [True, False])
def test_an_export_cut_short_anywhere_is_the_old_model_or_the_new(tiny_run, tmp_path, mcrun, has_old):
    mcrun("export", tiny_run, tmp_path / "tiny")
    new = Archive.read(tmp_path / "tiny")
    old = Archive(new.spec, {"old": 1}, {MAIN: SavedNetwork({"vocabulary.json": b"old"}, {}, b"old graph")})
    for step in itertools.count():
        folder = tmp_path / str(step)
        if has_old:
            old.write_folder(folder)
            (folder / "notes.txt").write_text("mine")
            before = Archive.read(folder).members()
        if not cut_short(lambda folder=folder: new.write_folder(folder), step):
            break
        if has_old:
            assert Archive.read(folder).members() in (before, new.members())
        if step % 4 == 0:
            assert mcrun("export", tiny_run, folder).status == 0
            assert mc_plugins.load(folder).answer("When?", BRIDGE).answer
            left = {path.name for path in folder.iterdir()} - {name.partition("/")[0] for name in new.members()}
            assert left == ({"notes.txt"} if has_old else set())
    assert step > 8


def cut_short(write, step):
    """Dies at that renaming, and cleans nothing up, as after a kill. Returns whether it got so far."""
    count = itertools.count()

    def dying(real):
        def rename(*arguments):
            if next(count) >= step:
                raise Killed
            return real(*arguments)

        return rename

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, dying(getattr(Path, name)))
        patch.setattr(shutil, "rmtree", lambda *_, **__: None)
        try:
            write()
        except Killed:
            return True
    return False


def test_zeros_inside_a_checkpoint_are_noticed(tmp_path, caplog):
    mc_plugins.train(quick_config(), tmp_path / "whole", device="cpu")
    run = shutil.copytree(tmp_path / "whole", tmp_path / "damaged")
    newest = checkpoint_paths(run)[0]
    with newest.open("r+b") as file:
        file.seek(newest.stat().st_size // 2)
        file.write(bytes(4096))
    mc_plugins.train(quick_config(), run, recover=True, device="cpu")
    assert "is damaged; falling back" in caplog.text
    assert outcome(run) == outcome(tmp_path / "whole")
    assert json.loads((run / "metrics.json").read_text())["finished"]
