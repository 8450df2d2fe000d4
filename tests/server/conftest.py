import os
import re

import pytest
from samples import start


@pytest.fixture(scope="session")
def serve():
    """Starts real servers on free loopback ports."""
    processes = []

    def launch(*arguments, **environment):
        processes.append(process := start("serve", *arguments, "--port", 0, env=os.environ | environment))
        line = process.stderr.readline()
        assert "listening on http://127.0.0.1:" in line, line + process.stderr.read()
        return process, re.search(r"http://\S+", line)[0]

    yield launch
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def url(serve, exported_builtin):
    return serve(exported_builtin, "--max-queue", 64, "--max-body-bytes", 1_000_000)[1]
