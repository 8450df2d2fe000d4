"""Small inputs that several test files use."""

import functools
import json
import re
import shutil
import string
import subprocess
import sys
import time
from pathlib import Path

import torch

from mc_plugins import Answerer, testing
from mc_plugins.config.jsonnet import load_config
from mc_plugins.inference.two_stage import TwoStage
from mc_plugins.training.experiment import Experiment
from mc_plugins.training.learner import Learner
from mc_plugins.training.pieces import Collator
from mc_plugins.training.preparation import prepare
from mc_plugins.training.processes.workers import Workers
from mc_plugins.training.splits import read_splits
from mc_plugins.training.tuned.switching import tune

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
AWKWARD = FIXTURES / "awkward"
MCRUN = [sys.executable, "-m", "mc_plugins"]

BRIDGE = "The bridge opened in 1932. It is built of granite, and 4,000 people cross it each day."


class FakeNetwork:
    """A function from a batch to its logits, as a network."""

    runs_on, max_rows, copies, on_cpu = "a test", None, 1, True

    def __init__(self, logits_of):
        self._logits_of = logits_of

    def __call__(self, batch):
        return self._logits_of(batch)


def pair_of(skimmer, second, first=None):
    return Answerer(
        TwoStage(second.featurizer, second.network, second.decoding, skimmer=skimmer, first=first, second=second)
    )


def copy_checkout(target):
    """What a package is built from, without the leftovers of earlier builds."""
    leftovers = shutil.ignore_patterns("build", "*.egg-info", "__pycache__")
    for folder in ("mc_plugins", "slim", "training_configs"):
        shutil.copytree(ROOT / folder, target / folder, ignore=leftovers)
    for file in ("setup.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, target)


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
    config = _tiny_gated_bidaf() if dropout else without_dropout(_tiny_gated_bidaf())
    return load_config(load_config(config, changes), overrides)


def without_dropout(config):
    return json.loads(re.sub(r'"(rate|dropout)": [0-9.]+', r'"\1": 0', json.dumps(config)))


class CollatingLearner(Learner):
    """A learner with the collator that a trainer would hold for it."""

    def __init__(self, experiment, model, workers, precision):
        super().__init__(experiment, model, workers, precision)
        self.collator = Collator(experiment, workers)

    def tune(self, samples):
        self.collator = tune(self, self.collator, samples)

    def step_on_samples(self, samples, number, total_steps):
        return self.step(self.collator.pieces(samples), number, total_steps)


def learner_for(config, precision="fp32", device="cpu"):
    experiment = Experiment.from_config(config)
    prepared = prepare(experiment, read_splits(experiment))
    learner = CollatingLearner(experiment, prepared.model, Workers(torch.device(device)), precision)
    return learner, prepared.training.samples


def gradient(learner):
    return torch.cat([p.grad.flatten() for p in learner.model.parameters() if p.requires_grad])


def tiny_bert(path):
    """A BERT with random weights and no dropout, whose pieces are single letters."""
    import transformers

    signs = string.ascii_lowercase + string.digits
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *signs, *(f"##{sign}" for sign in signs), *".,?"]
    transformers.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    rates = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(pieces), initializer_range=0.5, **sizes, **rates)
    transformers.BertForQuestionAnswering(config).save_pretrained(path)
    return path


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


def everything_under(folder):
    """The content of each file, but for a run's lock."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}
