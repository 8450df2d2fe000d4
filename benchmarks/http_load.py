"""A server of our own on loopback, and a bounded load for it."""

import asyncio
import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from benchmarks.harness import MCRUN

CLIENTS = 32
_DEADLINE_SECONDS = 900


@contextmanager
def served(*arguments: str) -> Iterator[tuple[int, int]]:
    """Its port and its process id."""
    command = [*MCRUN, "serve", *arguments, "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            yield int(server.stderr.readline().rpartition(":")[2]), server.pid
        finally:
            server.terminate()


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
