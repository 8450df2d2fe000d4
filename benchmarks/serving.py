"""A bounded load on a server of our own on loopback, beside the rate of `predict` on the same questions."""

import asyncio
import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import psutil

from benchmarks.harness import DEV, MCRUN, measure, record
from mc_plugins.data.readers.labelled import read_dataset

CLIENTS, REQUESTS, WARM_UP = 32, 20_000, 1_000
_DEADLINE_SECONDS = 900


async def load(port: int, bodies: Sequence[bytes]) -> list[tuple[float, int, bytes]]:
    """The latency, status and body of each request. Plain sockets keep the clients' share of the CPU small."""
    results: list[tuple[float, int, bytes]] = [(0.0, 0, b"")] * len(bodies)
    pending = iter(enumerate(bodies))

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, body in pending:
            began = time.perf_counter()
            writer.write(
                b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0]))
            results[index] = time.perf_counter() - began, int(head.split()[1]), answer
        writer.close()

    await asyncio.wait_for(asyncio.gather(*(client() for _ in range(CLIENTS))), _DEADLINE_SECONDS)
    return results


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

    command = [*MCRUN, "serve", model, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            port, memory = int(server.stderr.readline().rpartition(":")[2]), psutil.Process(server.pid).memory_info
            asyncio.run(load(port, bodies[:WARM_UP]))
            before, began = memory().rss, time.perf_counter()
            results = asyncio.run(load(port, list(itertools.islice(itertools.cycle(bodies), REQUESTS))))
            seconds, after = time.perf_counter() - began, memory().rss
        finally:
            server.terminate()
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
