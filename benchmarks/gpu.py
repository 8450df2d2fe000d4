"""The tuned step beside the plain one, a sweep on one card, and prediction on the card beside the CPU.

It trains on SQuAD train with the regex tokenizer, and stores its figures after each measurement.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import mc_plugins
from benchmarks.evidence.stored import BENCHMARKS
from benchmarks.harness import MCRUN, best_seconds, measure, record, records_of
from benchmarks.samples import dev_paragraphs
from mc_plugins.backends.hardware import choose_device, describe
from mc_plugins.errors import McError
from mc_plugins.reports.runs import find_runs
from mc_plugins.runs.folder import RunFolder
from mc_plugins.sources.files import write_json
from mc_plugins.types import Json

_PARTS = ("training", "sweep", "prediction")


def _options(arguments: argparse.Namespace, is_tuned: bool) -> list[str]:
    """Two epochs, since the first holds the captures."""
    trainer = {"num_epochs": 2, "compile": is_tuned}
    changes = {"training_filter.fraction": arguments.fraction, "featurizer.tokenizer": "regex", "trainer": trainer}
    layers = [json.dumps(changes), *(arguments.overrides or ())]
    return ["--device", arguments.device, *(part for layer in layers for part in ("-o", layer))]


def training(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Json]]:
    for config in arguments.config or ("gated_bidaf", "fast"):
        for step in ("plain", "tuned"):
            run = RunFolder(folder / config / step)
            options = ["-s", run.path, "--workers", 1, *_options(arguments, step == "tuned")]
            seconds, setup = measure([*MCRUN, "train", config, *options]).seconds, run.record().setup
            name = f"{config}, {step}" if setup["step"] == step else f"{config}, tuned but fell back to plain"
            epochs = [epoch.to_json() for epoch in run.epochs()]
            yield name, {"setup": setup, "fraction": arguments.fraction, "seconds": seconds, "epochs": epochs}


def sweep(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Json]]:
    config = (arguments.config or ["gated_bidaf"])[0]
    write_json(folder / "sweep.json", {"configs": [config], "seeds": list(range(arguments.swept_runs))})
    seconds = measure(
        [*MCRUN, "sweep", folder / "sweep.json", "-s", folder / "runs", *_options(arguments, True)]
    ).seconds
    runs = find_runs([folder / "runs"])
    epochs = [epoch for run in runs for epoch in run.epochs()]
    questions = sum(epoch.training_examples_per_second * epoch.training_seconds for epoch in epochs)
    figures = {
        "setup": runs[0].record().setup,
        "fraction": arguments.fraction,
        "seconds": seconds,
        "questions_per_second": questions / seconds,
        "second_epoch_rates": [epoch.training_examples_per_second for epoch in epochs if epoch.epoch == 1],
    }
    yield f"{config}, sweep of {len(runs)}", figures


def prediction(arguments: argparse.Namespace, _: Path) -> Iterator[tuple[str, Json]]:
    records = records_of(dev_paragraphs(step=2)[: arguments.questions])
    for device in dict.fromkeys(["cpu", arguments.device]):
        began = time.perf_counter()
        model = mc_plugins.load("builtin", device=device)
        model.answer(**records[0])
        figures = {
            "first_answer_seconds": time.perf_counter() - began,
            "one_question_seconds": best_seconds(lambda model=model: model.answer(**records[0])),
            "questions_per_second": len(records) / best_seconds(lambda model=model: list(model.stream(records)), 2),
        }
        yield f"builtin on {device}", figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--device", default="cuda", help="the card")
    parser.add_argument("--part", action="append", choices=_PARTS, help="only this part; may be repeated")
    parser.add_argument("--config", action="append", help="train this, not gated_bidaf and fast; the first is swept")
    parser.add_argument("--fraction", type=float, default=0.25, help="the share of SQuAD train in an epoch")
    parser.add_argument("--swept-runs", type=int, default=8, help="runs in the sweep")
    parser.add_argument("--questions", type=int, default=4000, help="questions to predict, from half of dev")
    parser.add_argument("--evidence", type=Path, default=BENCHMARKS, help="the folder for gpu.json")
    parser.add_argument("-o", "--overrides", action="append", help="a Jsonnet object merged into every config")
    arguments = parser.parse_args()
    stored, device = arguments.evidence / "gpu.json", describe(choose_device(arguments.device))
    # Parts may be measured one at a time, and on several cards.
    by_device = json.loads(stored.read_bytes())["by_device"] if stored.exists() else {}
    for part in (training, sweep, prediction):
        if part.__name__ in (arguments.part or _PARTS):
            print(f"measuring {part.__name__} on {device}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as folder:
                for name, measured in part(arguments, Path(folder)):
                    by_device.setdefault(device, {})[name] = measured
                    record("gpu", {"by_device": by_device}, arguments.evidence)


if __name__ == "__main__":
    try:
        main()
    except McError as error:
        raise SystemExit(f"error: {error}") from error
