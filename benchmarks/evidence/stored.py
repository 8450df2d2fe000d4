"""Reading what results/ holds. Evidence that is asked for and missing is an error."""

import json
from pathlib import Path

from mc_plugins.runs.folder import RunFolder
from mc_plugins.runs.metrics import Figures
from mc_plugins.types import Json

RESULTS = Path(__file__).parents[2] / "results"
RUNS, BENCHMARKS = RESULTS / "runs", RESULTS / "benchmarks"
Cells = list[list[str]]


def benchmark(name: str) -> Json:
    return json.loads((BENCHMARKS / f"{name}.json").read_text(encoding="utf-8"))


def run(config: str, name: str = "seed_13") -> RunFolder:
    """A run of a shipped config: with a seed, or a trial that changed something more."""
    folder = RunFolder(RUNS / config / name)
    if not folder.is_run or not folder.metrics():
        raise FileNotFoundError(f"{folder.path} holds no run")
    return folder


def em_f1(scores: Figures | Json) -> str:
    figures = scores if isinstance(scores, Figures) else Figures(scores["exact_match"], scores["f1"])
    return f"{figures.exact_match:.2f} / {figures.f1:.2f}"


def machine(name: str) -> str:
    """What a benchmark ran on."""
    stored = benchmark(name)["machine"]
    cores = "one core" if stored["cores"] == 1 else f"{stored['cores']} cores"
    bf16 = "with" if stored["native_bf16"] else "without"
    return f"{cores} of an {stored['processor']}, {bf16} native bf16, on torch {stored['torch']}"
