import os

# Tests run side by side, and processes that each use every core slow one another many times over.
os.environ["OMP_NUM_THREADS"] = "1"
# Some tests import onnxruntime themselves.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import json
import logging
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
from hypothesis import HealthCheck, settings

import mc_plugins
from mc_plugins import testing
from mc_plugins.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MCRUN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def error(self):
        """The one message of a refused command."""
        assert self.status == 1
        assert self.err.count("error: ") == 1, self.err
        return self.err[self.err.index("error: ") :]


@pytest.fixture
def mcrun(capsys, monkeypatch):
    """Runs the command in this process. An error that is not ours fails the test with its traceback."""
    package = logging.getLogger("mc_plugins")

    def run(*arguments):
        before = package.handlers, package.propagate, package.level, signal.getsignal(signal.SIGTERM)
        monkeypatch.setattr(sys, "argv", ["mcrun", *map(str, arguments)])
        capsys.readouterr()
        try:
            with pytest.raises(SystemExit) as stop:
                main.main()
        finally:
            package.handlers, package.propagate = before[:2]
            package.setLevel(before[2])
            signal.signal(signal.SIGTERM, before[3])
            torch.set_flush_denormal(False)
        return Finished(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def run_without():
    """Runs the command in a process in which these packages cannot be imported."""

    def run(packages, *arguments, input=None):
        program = f"import sys; sys.modules.update(dict.fromkeys({packages})); import mc_plugins.__main__"
        command = [sys.executable, "-c", program, *map(str, arguments)]
        done = subprocess.run(command, input=input, text=True, capture_output=True, check=False)
        return Finished(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def tiny_run(tmp_path_factory):
    """A run of the model that has every part: gate, memory, attention. Tests must not change it."""
    folder = tmp_path_factory.mktemp("tiny") / "run"
    changes = {
        "featurizer": {"tokenizer": "regex", "window_tokens": 64, "overlap_tokens": 16, "min_character_count": 1}
    }
    mc_plugins.train(testing.tiny_config("gated_dmn", changes), folder, device="cpu")
    return folder


@pytest.fixture(scope="session")
def exported_builtin(tmp_path_factory):
    from mc_plugins.inference.saving import export_model

    folder = tmp_path_factory.mktemp("exported") / "builtin"
    export_model("builtin", folder)
    return folder


@pytest.fixture(scope="session")
def builtin():
    return mc_plugins.load("builtin", device="cpu")


@pytest.fixture(scope="session")
def builtin_on_torch():
    return mc_plugins.load("builtin", device="cpu", backend="torch")


@pytest.fixture(scope="session", params=["one_stage", "two_stages"])
def reader(request, builtin):
    """For what must hold however a text is read."""
    if request.param == "one_stage":
        return builtin
    return mc_plugins.load("builtin", overrides={"skimmer": {"model": "builtin", "trust": None}}, device="cpu")


@pytest.fixture
def real_data():
    if not os.environ.get("MCRUN_DATA"):
        pytest.skip("MCRUN_DATA is not set")

    def find(name):
        path = Path(os.environ["MCRUN_DATA"], name)
        if not path.exists():
            pytest.skip(f"MCRUN_DATA has no {name}")
        return path

    return find
