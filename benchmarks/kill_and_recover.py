"""Kills one run with SIGKILL at 50 random moments, recovering each time, and compares it with an unbroken run."""

import multiprocessing
import random
import tempfile
import time
from pathlib import Path

import torch
import torch._dynamo  # Optimizers import it on first use, which would take most of each short life.

import mc_plugins
from benchmarks.harness import record
from benchmarks.run_outcome import outcome
from mc_plugins import testing
from mc_plugins.archive import ARCHIVE_NAME

KILLS = 50
CHANGES = {"featurizer.tokenizer": "regex", "trainer": {"num_epochs": 150, "checkpoint_minutes": 0}}


def start(run: Path) -> multiprocessing.process.BaseProcess:
    config = testing.tiny_config("gated_bidaf", CHANGES)
    process = multiprocessing.get_context("fork").Process(
        target=mc_plugins.train, args=(config, run), kwargs={"recover": True, "device": "cpu"}
    )
    process.start()
    return process


def main() -> None:
    torch.set_num_threads(1)
    rng, kills = random.Random(0), 0
    with tempfile.TemporaryDirectory() as folder:
        whole, broken, began = Path(folder, "whole"), Path(folder, "broken"), time.perf_counter()
        start(whole).join()
        longest_life = 2 * (time.perf_counter() - began) / KILLS
        for _ in range(KILLS):
            process = start(broken)
            process.join(rng.uniform(0, longest_life))
            kills += process.is_alive()
            process.kill()
            process.join()
        epochs_before_last_start = len(list(broken.glob("metrics_epoch_*")))
        start(broken).join()
        archives = {(run / ARCHIVE_NAME).read_bytes() for run in (broken, whole)}
        identical = outcome(broken) == outcome(whole) and len(archives) == 1
    record(
        "kill_and_recover",
        {"kills": kills, "epochs_trained_between_kills": epochs_before_last_start, "identical": identical},
    )
    raise SystemExit(not identical)


if __name__ == "__main__":
    main()
