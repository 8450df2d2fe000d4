"""An ensemble of three short runs beside its members, on SQuAD dev."""

import tempfile
from pathlib import Path

import mc_plugins
from benchmarks.harness import DEV, record
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.backends.hardware import flush_denormals

SEEDS = (1, 2, 3)
SHORT = {"training_filter.fraction": 0.1, "trainer": {"num_epochs": 1, "train_sample": 0}, "holdout": None}


def main() -> None:
    keep_freed_memory()
    flush_denormals()
    with tempfile.TemporaryDirectory() as folder:
        models = {f"seed {seed}": Path(folder, str(seed)) for seed in SEEDS}
        for seed, run in zip(SEEDS, models.values(), strict=True):
            mc_plugins.train("fast", run, overrides=[SHORT, {"random_seed": seed}])
        models["ensemble"] = mc_plugins.ensemble(list(models.values()), Path(folder, "ensemble.tar.gz"))["model"]
        scores = {name: mc_plugins.evaluate(model, DEV) for name, model in models.items()}
    record(
        "ensemble", {"dev": {name: {key: each[key] for key in ("exact_match", "f1")} for name, each in scores.items()}}
    )


if __name__ == "__main__":
    main()
