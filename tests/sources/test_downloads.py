import hashlib
import http.server
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mc_plugins.config.jsonnet import load_config
from mc_plugins.errors import DataError
from mc_plugins.sources import downloads
from mc_plugins.sources.downloads import locate
from mc_plugins.sources.locations import split_zip

BODY = b"0123456789" * 100


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A server on loopback. Each request takes its behaviour from the front of `script`."""
    script = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            behaviour = script.pop(0)
            time.sleep(0.3 if behaviour == "slow" else 0)
            self.send_response(behaviour if isinstance(behaviour, int) else 200)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write({"cut": BODY[:10], "wrong": BODY[::-1]}.get(behaviour, BODY))

        def log_message(self, *_):
            pass

    monkeypatch.setenv("MCRUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.delenv("MCRUN_DATA", raising=False)
    monkeypatch.setattr(downloads, "_FIRST_PAUSE_SECONDS", 0)
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/files/data.json", script
        server.shutdown()


def test_a_download_is_retried_and_then_cached(site):
    url, script = site
    script += [503, "cut", 200]
    assert locate(url).path.read_bytes() == BODY
    assert locate(url).path.read_bytes() == BODY
    assert not script


@pytest.mark.parametrize(
    ("behaviours", "cause"), [([404], "status 404"), (["cut"] * 3, "Error"), (["wrong"] * 3, "checksum")]
)
def test_a_failed_download_leaves_nothing_and_says_where_to_put_the_file(
    site, tmp_path, monkeypatch, behaviours, cause
):
    url, script = site
    script += behaviours
    monkeypatch.setitem(downloads.KNOWN_SHA256, url, hashlib.sha256(BODY).hexdigest())
    with pytest.raises(DataError, match=f"{cause}.*put data.json or data.json.gz in a folder and set MCRUN_DATA"):
        locate(url)
    assert all(path.suffix == ".lock" for path in (tmp_path / "cache").iterdir())


def test_mcrun_data_stands_in_for_a_download(site, tmp_path, monkeypatch):
    url, _ = site
    monkeypatch.setenv("MCRUN_DATA", str(tmp_path))
    for name in ("data.json.gz", "member.txt"):
        (tmp_path / name).touch()
    assert locate(url).path == tmp_path / "data.json.gz"
    assert locate(f"({url}.zip)inner/member.txt") == (tmp_path / "member.txt", None)


def test_workers_that_want_one_file_download_it_once(site):
    url, script = site
    script += ["slow"] * 4
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(lambda _: locate(url).path, range(4)))
    assert ([path.read_bytes() for path in paths], len(script)) == ([BODY], 3)


def test_every_download_of_the_shipped_configs_has_a_checksum():
    config = load_config("bidaf")
    locations = config["train_data_path"], config["validation_data_path"], config["featurizer"]["vectors"]["path"]
    assert {split_zip(each)[0] for each in locations} == downloads.KNOWN_SHA256.keys()
