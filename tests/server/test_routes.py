import json
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import uvicorn
from samples import BRIDGE, wait_for, write_lines

import mc_plugins
from mc_plugins.server import listener
from mc_plugins.server.app import Limits, Served, create_app
from mc_plugins.server.origins import Access

ASKED = {"question": "When did the bridge open?", "context": BRIDGE}
LONG = ASKED | {"context": "Rain fell on the quiet fields. " * 25_000 + BRIDGE}


def post(url, body, route="/predict", **options):
    return requests.post(url + route, data=body if isinstance(body, bytes) else json.dumps(body), timeout=60, **options)


def connection_to(url, sent):
    client = socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=20)
    client.sendall(sent)
    return client


def is_busy(url, **options):
    return "mcrun_records_waiting 0.0" not in requests.get(url + "/metrics", timeout=60, **options).text


def test_requests_together_get_the_answers_of_predict(url, exported_builtin, mcrun, tmp_path):
    records = [ASKED | {"id": n, "context": "Bees hum. " * n + BRIDGE} for n in range(24)] + [
        {"id": "bad", "question": 1}
    ]
    lines = mcrun("predict", exported_builtin, write_lines(tmp_path / "a.jsonl", records)).lines[:-1]
    wanted = [{key: value for key, value in line.items() if key not in ("record", "where")} for line in lines]
    with ThreadPoolExecutor(25) as pool:
        *good, bad = pool.map(lambda record: post(url, record), records)
    assert [each.json() for each in good] == [pytest.approx(line, abs=1e-5) for line in wanted]
    assert (bad.status_code, bad.json()) == (422, {"id": "bad", "error": "'question' must be a string, not a number"})
    *listed, failed = post(url, records).json()
    assert (listed, failed) == ([pytest.approx(line, abs=1e-5) for line in wanted], bad.json())
    assert len(post(url, ASKED, "/predict?top_k=3").json()["answers"]) == 3
    assert 'mcrun_requests_total{route="/predict",status="422"}' in requests.get(url + "/metrics", timeout=60).text


def test_a_pair_serves_what_it_predicts_and_explains_it(serve, tiny_run):
    options = {"skimmer": "builtin", "overrides": "{'skimmer.trust': null}"}
    url = serve(tiny_run, "--skimmer", options["skimmer"], "-o", options["overrides"])[1]
    records = [ASKED | {"context": "Bees hum. " * n**2 + BRIDGE} for n in range(16)]
    wanted = [each.best for each in mc_plugins.load(tiny_run, **options).stream(records)]
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda record: post(url, record).json(), records))
    assert [(each["start"], each["end"]) for each in answers] == [(span.start, span.end) for span in wanted]
    assert [each["score"] for each in answers] == pytest.approx([span.score for span in wanted], abs=1e-4)
    assert "read closely" in post(url, ASKED, "/explain").json()["token_maps"]


@pytest.mark.parametrize(
    ("body", "route", "status", "message"),
    [
        (b"{oops", "/predict", 400, "not valid JSON"),
        (b"\xff", "/predict", 400, "UTF-8"),
        (b"[" * 5000, "/predict", 400, "MCRUN_MAX_JSON_DEPTH"),
        (None, "/predict", 422, "must be an object"),
        (ASKED | {"context": " "}, "/predict", 422, "'context' is empty"),
        (ASKED | {"question": "\ud83d", "id": "\ud83d"}, "/explain", 422, "'question' holds half of a surrogate"),
        (ASKED, "/predict?top_k=x", 422, "'top_k'"),
        (ASKED, "/predict?top_k=99999", 422, "MCRUN_MAX_TOP_K"),
        ([{}] * 65, "/predict", 413, "--max-queue"),
        ([ASKED] * 11, "/predict?top_k=1000", 413, "--max-answers"),
        (b" " * 1_000_001, "/predict", 413, "--max-body-bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_a_4xx_that_names_the_cause(url, body, route, status, message):
    response = post(url, body, route)
    assert response.status_code == status
    assert message in response.json()["error"]


def test_a_body_without_a_length_is_bounded_too(url):
    assert requests.post(url + "/predict", data=iter([b" " * 100_000] * 11), timeout=60).status_code == 413


def test_a_huge_document_starves_nobody_and_a_full_queue_refuses(url):
    with ThreadPoolExecutor() as pool:
        huge = pool.submit(post, url, LONG)
        wait_for(lambda: is_busy(url))
        assert post(url, [ASKED] * 64).status_code == 503
        assert post(url, ASKED).json()["answer"] == "1932"
        assert not huge.done()
        assert huge.result().json()["answer"] == "1932"


def test_a_token_guards_it_sigterm_finishes_its_work_and_no_text_is_logged(serve, exported_builtin):
    process, url = serve(exported_builtin, MCRUN_TOKEN="open sesame")
    right = {"Authorization": "Bearer open sesame"}
    assert [post(url, ASKED, headers=h).status_code for h in ({}, {"Authorization": "Bearer é"}, right)] == [
        401,
        401,
        200,
    ]
    assert [requests.get(url + route, timeout=60).status_code for route in ("/metrics", "/health", "/?q=bridge")] == [
        401,
        200,
        200,
    ]
    with ThreadPoolExecutor() as pool:
        accepted = pool.submit(post, url, LONG, headers=right)
        wait_for(lambda: is_busy(url, headers=right))
        process.send_signal(signal.SIGTERM)
        assert accepted.result().json()["answer"] == "1932"
    assert process.communicate(timeout=20) == ("", "")
    assert process.returncode == 0


def test_a_busy_port_is_one_line(url, mcrun):
    assert (
        "Address already in use; choose another --port"
        in mcrun("serve", "builtin", "--port", url.rpartition(":")[2]).error
    )


def test_schemathesis_finds_no_server_error(url, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance,content_type_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", url + "/openapi.json", "--checks", checks]
    result = subprocess.run(
        [*command, "--max-examples=25", "--seed=0"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://elsewhere.example", "Content-Type": "text/plain"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "localhost.elsewhere.example", "Origin": "http://localhost.elsewhere.example"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000", "Content-Type": "application/x-www-form-urlencoded"}, 200),
    ],
)
def test_foreign_origins_and_hosts_are_refused(url, headers, status):
    assert post(url, ASKED, headers=headers).status_code == status


def test_an_allowed_origin_and_host_are_served_and_a_stalled_upload_does_not_hold_up_sigterm(serve, exported_builtin):
    process, url = serve(exported_builtin, "--allow-origin", "https://app.example/", "--allow-host", "qa.example")
    response = post(url, ASKED, headers={"Origin": "https://app.example", "Host": "qa.example:443"})
    assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (200, "https://app.example")
    with connection_to(url, b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{"):
        assert post(url, ASKED).ok
        process.send_signal(signal.SIGTERM)
        assert process.communicate(timeout=10) == ("", "")


def test_an_empty_token_is_an_error(mcrun, monkeypatch):
    monkeypatch.setenv("MCRUN_TOKEN", "")
    assert "MCRUN_TOKEN is empty" in mcrun("serve", "builtin", "--port", 0).error


def test_the_work_of_a_client_that_has_left_is_dropped(url):
    def windows_read():
        text = requests.get(url + "/metrics", timeout=60).text
        return float(re.search(r"mcrun_round_windows_sum (\S+)", text)[1])

    before, body = windows_read(), json.dumps(LONG).encode()
    with connection_to(
        url, b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body) + body
    ):
        wait_for(lambda: is_busy(url))
    wait_for(lambda: not is_busy(url))
    assert windows_read() - before < 300  # The text has 684.


@pytest.mark.parametrize(
    "sent", [b"", b"POST /pre", b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"]
)
def test_a_request_that_stalls_is_closed(builtin, monkeypatch, sent):
    monkeypatch.setattr(listener, "_READ_SECONDS", 0.2)
    app = create_app(Served(builtin.predictor, "builtin"), 1, Limits(1000, 10, 10, 1000), Access())
    server = uvicorn.Server(uvicorn.Config(app, http=listener._Impatient, log_config=None))
    with listener.bind("127.0.0.1", 0) as bound, ThreadPoolExecutor(1) as pool:
        pool.submit(server.run, [bound])
        try:
            with connection_to(f"http://127.0.0.1:{bound.getsockname()[1]}", sent) as client:
                assert client.recv(1) == b""
        finally:
            server.should_exit = True
