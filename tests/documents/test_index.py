import os
import signal
import sqlite3
import stat
import subprocess
import sys

import filelock
import pytest
from samples import BRIDGE, FIXTURES, everything_under

import mc_plugins
from mc_plugins.documents.searching import Documents
from mc_plugins.documents.store import INDEX_VERSION

MILL = "The mill was built by Agnes Thorne. It grinds barley for the whole valley."


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "notes" / "old").mkdir(parents=True)
    (folder.parent / "bridge.txt").write_text("Crossings\n\n" + BRIDGE)
    (folder / "mill.md").write_text("# Mills\n\n" + MILL)
    return folder.parent


def best_file(question, index="notes.index"):
    return Documents.of_index(index).search(question, 1)[0].file


def counts(result):
    return [result[key] for key in ("files", "read", "unchanged", "forgotten", "skipped")]


def test_an_index_gives_the_answers_of_its_folder(notes, mcrun):
    assert counts(mcrun("index", "notes", "--output", "notes.index").json) == [2, 2, 0, 0, 0]
    of_index, of_folder = (
        mcrun("ask", "builtin", "Who built the mill?", each, "--json") for each in ("notes.index", "notes")
    )
    assert of_index.lines == of_folder.lines
    assert of_index.lines[0] | {"score": None} == {
        "answer": "Agnes Thorne",
        "score": None,
        "found": True,
        "file": os.path.join("notes", "old", "mill.md"),
        "line": 3,
        "sentence": "The mill was built by Agnes Thorne.",
    }


def test_a_second_run_reads_only_what_changed_and_forgets_what_is_gone(notes):
    mc_plugins.index(notes, "notes.index")
    before = os.stat("notes.index")
    assert counts(mc_plugins.index(notes, "notes.index")) == [2, 0, 2, 0, 0]
    assert os.stat("notes.index") == before
    (notes / "old" / "mill.md").unlink()
    (notes / "ferry.txt").write_text("The ferry leaves at dawn.")
    assert counts(mc_plugins.index(notes, "notes.index")) == [2, 1, 1, 1, 0]
    assert best_file("When does the ferry leave?").endswith("ferry.txt")
    stored = everything_under(notes.parent)[notes.parent / "notes.index"].lower()
    assert b"granite" in stored
    assert not [word for word in (b"thorn", b"barlei", b"barley", b"mill.md") if word in stored]


def test_a_file_that_keeps_its_size_and_time_is_still_read_again(notes):
    mc_plugins.index(notes, "notes.index")
    file = notes / "bridge.txt"
    times = file.stat()
    while file.stat().st_ctime_ns == times.st_ctime_ns:
        file.write_text(file.read_text().replace("1932", "1957"))
        os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert counts(mc_plugins.index(notes, "notes.index")) == [2, 1, 1, 0, 0]
    assert mc_plugins.ask("builtin", "When did the bridge open?", "notes.index")[0].answer == "1957"


def test_bad_files_are_named_and_counted_and_the_rest_is_read(notes, mcrun):
    (notes / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    (notes / "photo.png").write_bytes(b"\x89PNG")
    (notes / "loop").symlink_to(notes)
    (notes / ".secret.txt").write_text("The password is swordfish.")
    result = mcrun("index", "notes", "--output", "notes/inside.index")
    assert counts(result.json) == [2, 2, 0, 0, 3]
    assert all(name in result.err for name in ("broken.pdf", "photo.png", "loop", "3 files were skipped"))
    assert b"swordfish" not in (notes / "inside.index").read_bytes()
    assert counts(mcrun("index", "notes", "--output", "notes/inside.index", "--hidden").json) == [3, 1, 2, 0, 3]


def test_a_kill_leaves_the_last_good_index_and_the_next_run_clears_up(notes):
    mc_plugins.index(notes, "notes.index")
    good = everything_under(notes.parent)[notes.parent / "notes.index"]
    (notes / "ferry.txt").write_text("The ferry leaves at dawn.")
    program = (
        "import os, signal, mc_plugins; from mc_plugins.documents.store import Store; commit = Store.commit; "
        "Store.commit = lambda store: (commit(store), os.kill(os.getpid(), signal.SIGKILL)); "
        "mc_plugins.index('notes', 'notes.index')"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -signal.SIGKILL
    assert (notes.parent / "notes.index").read_bytes() == good
    assert counts(mc_plugins.index(notes, "notes.index")) == [3, 1, 2, 0, 0]
    assert sorted(os.listdir()) == ["notes", "notes.index"]


def test_an_index_is_private_and_replaces_no_other_file(notes, mcrun):
    mc_plugins.index(notes, "notes.index")
    assert stat.S_IMODE(os.stat("notes.index").st_mode) == 0o600
    assert "is not an index" in mcrun("index", "notes", "--output", "notes/bridge.txt").error
    assert BRIDGE in (notes / "bridge.txt").read_text()
    assert "no such file or folder" in mcrun("index", "noets", "--output", "notes.index").error
    assert best_file("bridge").endswith("bridge.txt")
    with filelock.FileLock(".notes.index.lock"):
        assert "another mcrun index" in mcrun("index", "notes", "--output", "notes.index").error


def test_an_index_that_moves_with_its_folder_still_leads_to_its_files(notes, tmp_path):
    mc_plugins.index(notes, "notes.index")
    (tmp_path / "moved").mkdir()
    for name in ("notes", "notes.index"):
        os.rename(name, tmp_path / "moved" / name)
    assert best_file("bridge", "moved/notes.index") == os.path.join("moved", "notes", "bridge.txt")


@pytest.mark.parametrize(
    "question", ['mill" OR', "mill NOT barley", "text: mill*", "NEAR(mill -(", "^mill; DROP TABLE x"]
)
def test_a_question_is_never_query_syntax(notes, question):
    mc_plugins.index(notes, "notes.index")
    assert best_file(question).endswith("mill.md")


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("The ﬁrst ofﬁce.", "first office"),
        ("大桥于一九三二年通车。", "大桥何时通车"),
        ("Un café à Zürich.", "CAFE zurich"),
    ],
)
def test_other_spellings_and_scripts_are_found(notes, text, question):
    (notes / "z.txt").write_text(text, encoding="utf-8")
    (hit,) = mc_plugins.open_documents(notes).search(question, 1)
    assert (hit.passage.text, hit.relevance > 0) == (text, True)


def test_a_damaged_index_and_a_later_format_are_named(notes, mcrun):
    mc_plugins.index(notes, "notes.index")
    whole = (notes.parent / "notes.index").read_bytes()
    (notes.parent / "cut.index").write_bytes(whole[: len(whole) // 3])
    assert "cut.index is damaged" in mcrun("ask", "builtin", "Who built the mill?", "cut.index").error
    sqlite3.connect("notes.index").executescript(f"PRAGMA user_version = {INDEX_VERSION + 1}").connection.close()
    assert "a later release" in mcrun("ask", "builtin", "Who built the mill?", "notes.index").error


@pytest.mark.parametrize("version", range(1, INDEX_VERSION + 1))
def test_a_stored_index_of_each_format_opens(version, builtin):
    index = FIXTURES / "indexes" / f"format_{version}.index"
    best = mc_plugins.ask(builtin, "Where do the largest tides occur?", index)[0]
    assert ("Bay of Fundy" in best.answer, os.path.basename(best.file), best.line) == (True, "tides.txt", 5)


def test_a_folder_with_nothing_to_read_leaves_the_index_as_it_was(notes, mcrun):
    mc_plugins.index(notes, "notes.index")
    os.mkdir("unmounted")
    assert "no document that can be read" in mcrun("index", "unmounted", "--output", "notes.index").error
    assert best_file("bridge").endswith("bridge.txt")


def test_an_answer_from_a_file_that_has_changed_comes_with_a_warning(notes, mcrun):
    mc_plugins.index(notes, "notes.index")
    assert not mcrun("ask", "builtin", "Who built the mill?", "notes.index").err
    (notes / "old" / "mill.md").write_text("It burned down.")
    assert "run mcrun index again" in mcrun("ask", "builtin", "Who built the mill?", "notes.index").err
