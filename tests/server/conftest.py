import os
import re

import pytest
from samples import BRIDGE, start

import mc_plugins


@pytest.fixture(scope="session")
def serve():
    """Starts real servers on free loopback ports."""
    processes = []

    def launch(*arguments, **environment):
        processes.append(process := start("serve", *arguments, "--port", 0, env=os.environ | environment))
        line = process.stderr.readline()
        assert "listening on http://127.0.0.1:" in line, line + process.stderr.read()
        return process, re.search(r"http://\S+", line)[0]

    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def url(serve, exported_builtin):
    return serve(exported_builtin, "--max-queue", 64, "--max-body-bytes", 1_000_000)[1]


@pytest.fixture(scope="session")
def served_notes(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("private") / "notes").mkdir()
    (folder / "<b>.txt").write_text(BRIDGE)
    mc_plugins.index(folder, index := tmp_path_factory.mktemp("index") / "notes.index")
    return folder, index


@pytest.fixture(scope="session")
def doubting_index_url(serve, served_notes):
    """It finds nothing, and so gives only guesses."""
    options = "-o", "{'decoding.found_threshold': 1000}", "--max-file-bytes", 1000
    return serve("builtin", "--index", served_notes[1], *options)[1]
