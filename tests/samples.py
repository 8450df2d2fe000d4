"""Small inputs that several test files use."""

import functools
import json
import subprocess
import sys
import time
from pathlib import Path

from mc_plugins import testing
from mc_plugins.config.jsonnet import load_config

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
MCRUN = [sys.executable, "-m", "mc_plugins"]

BRIDGE = "The bridge opened in 1932. It is built of granite, and 4,000 people cross it each day."


def write_lines(path, records):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in records)
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def quick_config(overrides=None, dropout=True):
    """The smallest config that still has dropout, a weight average and a schedule. An epoch has three steps."""
    changes = {
        "featurizer.tokenizer": "regex",
        "trainer.learning_rate_scheduler": "cosine",
        "trainer.optimizer.lr": 0.02,
    }
    text = json.dumps(_tiny_gated_bidaf())
    return load_config(load_config(json.loads(text if dropout else text.replace(": 0.2", ": 0")), changes), overrides)


@functools.cache
def _tiny_gated_bidaf():
    return testing.tiny_config("gated_bidaf")


def config_file(folder, overrides=None, dropout=True):
    path = folder / "quick.jsonnet"
    path.write_text(json.dumps(quick_config(overrides, dropout)))
    return path


def start(*arguments, **options):
    return subprocess.Popen(
        [*MCRUN, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
