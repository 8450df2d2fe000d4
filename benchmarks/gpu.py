"""The tuned step beside the plain one, a sweep on one card, and prediction on the card beside the CPU.

It trains on SQuAD train with the regex tokenizer, and stores its figures after each measurement.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import mc_plugins
from benchmarks.harness import MCRUN, RESULTS, best_seconds, dev_sample, measure, record
from mc_plugins.errors import McError
from mc_plugins.inference.hardware import choose_device, describe
from mc_plugins.training.run_folder import RUN, RunFolder
from mc_plugins.types import Json

_PARTS = ("training", "sweep", "prediction")
_SWEPT_RUNS = 8


def _overrides(fraction: float, is_tuned: bool) -> str:
    """Two epochs, since the first holds the captures."""
    trainer = {"num_epochs": 2, "compile": is_tuned}
    return json.dumps({"training_filter.fraction": fraction, "featurizer.tokenizer": "regex", "trainer": trainer})


def training(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Json]]:
    for config in arguments.config or ("gated_bidaf", "fast"):
        for step in ("plain", "tuned"):
            run, overrides = RunFolder(folder / config / step), _overrides(arguments.fraction, step == "tuned")
            options = ["-s", run.path, "-o", overrides, "--device", arguments.device, "--workers", 1]
            seconds = measure([*MCRUN, "train", config, *options]).seconds
            # The setup says which step ran: a model that cannot be captured gets the plain one.
            yield f"{config}, {step}", {"setup": run.read(RUN)["setup"], "seconds": seconds, "epochs": run.epochs()}


def sweep(arguments: argparse.Namespace, folder: Path) -> Iterator[tuple[str, Json]]:
    seeds = [part for seed in range(arguments.swept_runs // 2) for part in ("--seed", seed)]
    options = ["-s", folder, "-o", _overrides(arguments.fraction, True), "--device", arguments.device, *seeds]
    seconds = measure([*MCRUN, "sweep", "sweeps/gated_and_baseline", *options]).seconds
    epochs = [epoch for marker in folder.rglob(RUN) for epoch in RunFolder(marker.parent).epochs()]
    questions = sum(epoch["training_examples_per_second"] * epoch["training_seconds"] for epoch in epochs)
    rates = [epoch["training_examples_per_second"] for epoch in epochs if epoch["epoch"] == 1]
    yield "sweep", {"seconds": seconds, "questions_per_second": questions / seconds, "second_epoch_rates": rates}


def prediction(arguments: argparse.Namespace, _: Path) -> Iterator[tuple[str, Json]]:
    records = [{"question": each.question, "context": each.context} for each in dev_sample(arguments.questions)]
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--part", action="append", choices=_PARTS, help="only this part; may be repeated")
    parser.add_argument("--config", action="append", help="a config to train; default: gated_bidaf and fast")
    parser.add_argument("--fraction", type=float, default=0.25, help="the share of SQuAD train in an epoch")
    parser.add_argument("--swept-runs", type=int, default=_SWEPT_RUNS, help="runs in the sweep, an even number")
    parser.add_argument("--questions", type=int, default=4000, help="dev questions to predict")
    parser.add_argument("--evidence", type=Path, default=RESULTS, help="the folder for gpu.json")
    arguments = parser.parse_args()
    figures = {"device": describe(choose_device(arguments.device)), "fraction": arguments.fraction}
    for part in (training, sweep, prediction):
        if part.__name__ in (arguments.part or _PARTS):
            with tempfile.TemporaryDirectory() as folder:
                for name, measured in part(arguments, Path(folder)):
                    figures[name] = measured
                    record("gpu", figures, arguments.evidence)


if __name__ == "__main__":
    try:
        main()
    except McError as error:
        raise SystemExit(f"error: {error}") from error
