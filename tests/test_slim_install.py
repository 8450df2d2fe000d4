"""`pip install ./slim`, in an environment that has nothing else."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import requests
from samples import BRIDGE, copy_checkout

pytestmark = pytest.mark.skipif(
    not os.environ.get("MCRUN_TEST_INSTALL"), reason="needs a package index: set MCRUN_TEST_INSTALL=1"
)

ASKED = {"question": "When did the bridge open?", "context": BRIDGE}


def test_it_is_small_has_no_torch_and_serves(tiny_run, mcrun, tmp_path):
    source, environment = tmp_path / "source", tmp_path / "environment"
    copy_checkout(source)
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin" / "pip", "install", "--quiet", source / "slim"], check=True)
    shutil.rmtree(source)
    (site,) = environment.glob("lib/python*/site-packages")
    assert not {"torch", "spacy"} & {path.name for path in site.iterdir()}
    # A virtual environment comes with these, whatever is installed in it.
    installed = [path for path in site.iterdir() if not path.name.startswith(("pip", "setuptools", "pkg_resources"))]
    assert sum(file.stat().st_size for path in installed for file in path.rglob("*")) < 250e6

    def run(*arguments):
        command = [environment / "bin" / "mcrun", *arguments]
        return subprocess.run(command, cwd=tmp_path, input=json.dumps(ASKED), text=True, capture_output=True)

    assert mcrun("export", tiny_run, tmp_path / "exported", "--skimmer", "builtin").status == 0
    assert json.loads(run("predict", "exported", "-").stdout)["answer"] in BRIDGE
    for arguments, advice in [
        (("finetune", "builtin", "bundled://tiny.json"), "full package"),
        (("predict", "hf://someone/model", "-"), "mcrun export"),
        (("predict", "builtin", "-", "--output-file", "a.xlsx"), "./slim[xlsx]"),
        (("predict", "builtin", "-", "-o", "{}"), "pip install jsonnet"),
    ]:
        (refusal,) = run(*arguments).stderr.splitlines()
        assert advice in refusal

    command = [environment / "bin" / "mcrun", "serve", "builtin", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            assert requests.post(f"{url}/predict", json=ASKED, timeout=60).json()["answer"] == "1932"
        finally:
            server.terminate()
