"""A bounded load on a server of our own on loopback, beside the rate of `predict` on the same questions."""

import asyncio
import itertools
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.harness import DEV, MCRUN, measure, record
from benchmarks.http_load import CLIENTS, load, served
from mc_plugins.data.readers.labelled import read_dataset

REQUESTS, WARM_UP = 20_000, 1_000


def main(model: str = "builtin") -> None:
    dev = read_dataset(DEV).examples
    # A stride mixes the passages, as unrelated clients would.
    asked = [dev[index * 7919 % len(dev)] for index in range(len(dev))]
    bodies = [json.dumps({"question": each.question, "context": each.context}).encode() for each in asked]
    with tempfile.TemporaryDirectory() as folder:
        runs = []
        for lines in (bodies[:1], bodies):
            (path := Path(folder, "questions.jsonl")).write_bytes(b"\n".join(lines))
            runs.append(measure([*MCRUN, "predict", model, path, "--device", "cpu"]))
    wanted = [json.loads(line) for line in runs[1].out.split("\n")]

    with served(model) as (port, process):
        memory = psutil.Process(process).memory_info
        asyncio.run(load(port, bodies[:WARM_UP]))
        before, began = memory().rss, time.perf_counter()
        results = asyncio.run(load(port, list(itertools.islice(itertools.cycle(bodies), REQUESTS))))
        seconds, after = time.perf_counter() - began, memory().rss
    latencies = statistics.quantiles([1000 * latency for latency, _, _ in results], n=100)
    pairs = [(json.loads(body), line) for (_, _, body), line in zip(results, itertools.cycle(wanted))]
    figures = {
        "model": Path(model).name,
        "clients": CLIENTS,
        "requests": REQUESTS,
        "errors": sum(status != 200 for _, status, _ in results),
        "changed_answers": sum(any(got.get(key) != line[key] for key in ("start", "end")) for got, line in pairs),
        "requests_per_second": REQUESTS / seconds,
        "predict_per_second": len(bodies) / (runs[1].seconds - runs[0].seconds),  # Without its start-up.
        "median_ms": latencies[49],
        "p99_ms": latencies[98],
        "megabytes_before": before / 1e6,
        "megabytes_after": after / 1e6,
    }
    record("serving", figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
