import requests
from samples import BRIDGE

WHEN = {"question": "When did the bridge open?"}


def test_a_record_without_a_context_is_asked_of_the_index(doubting_index_url, url):
    records = [WHEN | {"id": 7}, WHEN | {"context": "The bridge opened in 1850."}, {"question": " "}]
    of_index, of_own, bad = requests.post(doubting_index_url + "/predict", json=records, timeout=60).json()
    assert of_index | {"score": None} == {
        "id": 7,
        "answer": "1932",
        "score": None,
        "found": False,
        "file": "notes/<b>.txt",
        "line": 1,
        "sentence": "The bridge opened in 1932.",
    }
    assert (of_own["answer"], bad["error"]) == ("1850", "'question' is empty")
    assert requests.post(url + "/predict", json=WHEN, timeout=60).json()["error"] == "'context' is missing"


def test_the_server_reads_what_is_sent_and_never_a_path(doubting_index_url, served_notes):
    def read(name, data):
        return requests.post(doubting_index_url + "/read", params={"name": name}, data=data, timeout=60)

    assert read("a.MD", f"# Crossings\n\n{BRIDGE}").json() == {
        "text": f"Crossings\n\n{BRIDGE}",
        "unit": "line",
        "marks": [[0, 1], [11, 3]],
        "warnings": [],
    }
    assert read(str(served_notes[0] / "<b>.txt"), b"").json() == {"error": "<b>.txt is empty"}
    assert read("a.pdf", b"%PDF-1.4 and no more").status_code == 422
    assert read("a.txt", b"x" * 1001).status_code == 413
