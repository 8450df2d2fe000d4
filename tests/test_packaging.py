import json
import os
import shutil
import subprocess
import sys

from samples import MCRUN, ROOT, copy_checkout

from mc_plugins.data.readers.labelled import read_dataset


def test_the_wheel_runs_the_quick_start_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    copy_checkout(source)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--no-compile",
    ]
    subprocess.run([*pip, "--target", site, source], check=True)
    shutil.rmtree(source)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    assert run(sys.executable, "-c", "from mc_plugins.sources.locations import CONFIGS; print(CONFIGS)").startswith(
        str(site)
    )
    for name in (
        "bin/mcrun",
        "mc_plugins/bundled/builtin.tar.gz",
        "mc_plugins/reports/web/view.js",
        "mc_plugins/py.typed",
        "mc_plugins/runs/folder.py",
    ):
        assert (site / name).exists()
    assert len(list(site.rglob("*sonnet"))) == len(list((ROOT / "training_configs").rglob("*sonnet")))
    run(*MCRUN, "train", "quickstart")
    lines = run(*MCRUN, "predict", "runs/quickstart", "bundled://questions.jsonl").splitlines()
    golds = [example.answers[0].text for example in read_dataset("bundled://questions.jsonl").examples]
    assert sum(json.loads(line)["answer"] == gold for line, gold in zip(lines, golds, strict=True)) >= 5
