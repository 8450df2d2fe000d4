"""Questions a second, from text to answer, for one model. `benchmarks.speed` runs this in a process of its own.

Usage: python -m benchmarks.prediction_rate MODEL DATA PRECISION
"""

import sys

import mc_plugins
from benchmarks.harness import best_seconds
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.data.readers.labelled import read_dataset

_WARM_UP = 32


def main(name: str, data: str, precision: str) -> None:
    keep_freed_memory()
    records = [{"question": each.question, "context": each.context} for each in read_dataset(data).examples]
    model = mc_plugins.load(name, device="cpu", precision=precision)
    list(model.stream(records[:_WARM_UP]))
    print(len(records) / best_seconds(lambda: list(model.stream(records)), repeats=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
