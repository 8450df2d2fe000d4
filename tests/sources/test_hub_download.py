"""The first use of a hub model, from a hub of the test's own on loopback."""

import hashlib
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from samples import MCRUN, tiny_bert

COMMIT = "a1" * 20


def hub_of(folder):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            is_there = "/resolve/" in self.path and file.is_file()
            content = file.read_bytes() if is_there else b""
            self.send_response(200 if is_there else 404)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            if not is_there:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Hub)


def test_the_first_use_says_what_it_downloads_and_the_next_needs_no_hub(tmp_path):
    (folder := tmp_path / "bert").mkdir()
    with hub_of(tiny_bert(folder)) as hub:
        places = {"HF_HOME": str(tmp_path / "hf"), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        command = [*MCRUN, "predict", f"hf://ours/reader@{COMMIT}", "bundled://questions.jsonl"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | places
        threading.Thread(target=hub.serve_forever).start()
        try:
            first = subprocess.run(command, env=environment, text=True, capture_output=True)
        finally:
            hub.shutdown()
    assert first.returncode == 0, first.stderr
    assert f"downloading ours/reader@{COMMIT} (0 MB) from the Hugging Face hub into {tmp_path}" in first.stderr
    second = subprocess.run(command, env=environment, text=True, capture_output=True, check=True)
    assert (second.stdout, second.stderr) == (first.stdout, "")
