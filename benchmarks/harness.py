"""What the benchmarks share: the data, timing a process, and recording a result."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from benchmarks.evidence.stored import BENCHMARKS
from mc_plugins import Example
from mc_plugins.backends.cores import usable_cores
from mc_plugins.backends.hardware import choose_precision, describe
from mc_plugins.config.jsonnet import load_config
from mc_plugins.sources.files import write_json
from mc_plugins.sources.locations import BUNDLED
from mc_plugins.types import Json

MCRUN = [sys.executable, "-m", "mc_plugins"]
TRAIN, DEV = (load_config("bidaf")[key] for key in ("train_data_path", "validation_data_path"))
DISTILBERT = "hf://distilbert/distilbert-base-cased-distilled-squad"
ROBERTA = "hf://" + json.loads((BUNDLED / "careful.json").read_bytes())["featurizer"]["model_name"]
CPU = torch.device("cpu")

# A child's peak memory counts what its parent held when it forked, so a small process starts the real one.
_METER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, end="")
sys.exit(status)
"""


class Measured(NamedTuple):
    out: str
    seconds: float
    megabytes: float


def measure(command: Sequence[Any], environment: Mapping[str, str] | None = None) -> Measured:
    arguments = [sys.executable, "-c", _METER, *map(str, command)]
    done = subprocess.run(
        arguments, env=os.environ | dict(environment or {}), capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr[-2000:]}")
    out, _, usage = done.stdout.rpartition("\n")
    seconds, peak = map(float, usage.split())
    return Measured(out, seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))


def write_squad(path: Path, examples: Sequence[Example]) -> Path:
    paragraphs: dict[str, list[Json]] = {}
    for example in examples:
        answers = [{"text": text, "answer_start": start} for text, start in example.answers or ()]
        paragraphs.setdefault(example.context, []).append(
            {"id": example.id, "question": example.question, "answers": answers}
        )
    article = {"title": "sample", "paragraphs": [{"context": text, "qas": qas} for text, qas in paragraphs.items()]}
    path.write_text(json.dumps({"version": "1.1", "data": [article]}), encoding="utf-8")
    return path


def record(name: str, figures: Json, folder: Path = BENCHMARKS) -> None:
    """Prints the figures, and keeps them where `benchmarks.evidence.rebuild` reads them."""
    machine = {
        "processor": describe(CPU),
        "cores": usable_cores(),
        "native_bf16": choose_precision("auto", CPU) == "bf16",
        "torch": str(torch.__version__),
    }
    write_json(folder / f"{name}.json", {"machine": machine, **figures})
    print(json.dumps(figures, indent=2))


def best_seconds(work: Any, repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def allennlp_rate(environment: Path, data: Path, task: str) -> float:
    """AllenNLP's BiDAF on a SQuAD file, with the allocator setting that `mcrun` gives itself."""
    script = Path(__file__).parent / "allennlp" / "throughput.py"
    keeping_freed_memory = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**31 - 1)}
    return float(measure([environment / "bin" / "python", script, data, task], keeping_freed_memory).out)


def records_of(examples: Sequence[Example]) -> list[Json]:
    return [{"question": each.question, "context": each.context} for each in examples]
