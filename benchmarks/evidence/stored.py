"""Reading what results/ holds."""

import json
from pathlib import Path

from mc_plugins.runs.folder import RunFolder
from mc_plugins.types import Json

RESULTS = Path(__file__).parents[2] / "results"
Cells = list[list[str]]


def benchmark(name: str) -> Json:
    return json.loads((RESULTS / "benchmarks" / f"{name}.json").read_text(encoding="utf-8"))


def run(name: str) -> RunFolder:
    return RunFolder(RESULTS / name)


def em_f1(scores: Json, prefix: str = "") -> str:
    return f"{scores[prefix + 'exact_match']:.2f} / {scores[prefix + 'f1']:.2f}"
