"""DistilBERT's published SQuAD model on all of dev, through our windows and decoder."""

import mc_plugins
from benchmarks.harness import CPU, DEV, DISTILBERT, record
from mc_plugins.backends.allocator import keep_freed_memory
from mc_plugins.backends.hardware import choose_precision

if __name__ == "__main__":
    keep_freed_memory()
    precision = choose_precision("auto", CPU)
    record("distilbert", {"precision": precision, "dev": mc_plugins.evaluate(DISTILBERT, DEV, precision=precision)})
