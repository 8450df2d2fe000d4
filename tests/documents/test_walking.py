import os
from pathlib import Path

import pytest

from mc_plugins.documents import Skipped, find_files


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("Text.")


def found(*paths, **options):
    return [each if isinstance(each, Skipped) else str(each) for each in find_files(paths, **options)]


def test_a_folder_gives_its_documents_in_order_and_names_the_rest():
    make("d/z.PDF", "d/b/README", "d/b/a.md.gz", "d/a.txt", "d/photo.jpg")
    os.mkfifo("d/pipe.txt")
    assert found("d") == [
        "d/a.txt",
        "d/b/README",
        "d/b/a.md.gz",
        Skipped("d/photo.jpg", "an unknown format"),
        Skipped("d/pipe.txt", "not a regular file"),
        "d/z.PDF",
    ]


def test_hidden_files_are_left_out_unless_asked_for_or_named():
    make("d/.git/a.txt", "d/.b.txt", "d/c.txt", "d/~$c.docx")
    assert found("d") == ["d/c.txt"]
    assert found("d", hidden=True) == ["d/.b.txt", "d/.git/a.txt", "d/c.txt", "d/~$c.docx"]
    assert found("d/.git", "d/.b.txt") == ["d/.git/a.txt", "d/.b.txt"]


def test_a_named_path_is_always_taken():
    make("d/a.log")
    assert found("d/a.log", "absent.txt", "-") == ["d/a.log", "absent.txt", "/dev/stdin"]
    assert found("d", "d/a.log") == found("d/a.log", "d") == ["d/a.log"]


def test_what_is_reached_twice_comes_once():
    make("d/a.txt", "d/sub/b.txt")
    Path("d/copy.txt").symlink_to("a.txt")
    Path("d/twin").symlink_to("sub")
    Path("alias").symlink_to("d")
    assert found("d/sub", "d", "alias", "./d/a.txt") == ["d/sub/b.txt", "d/a.txt"]


def test_links_that_loop_break_or_leave_are_named():
    make("d/sub/a.txt", "d/.env", "private/key.txt")
    links = {"broken": "absent", "env": ".env", "key.txt": "../private/key.txt", "self": "self", "sub/up": ".."}
    for link, target in links.items():
        Path("d", link).symlink_to(target)
    assert found("d") == [
        Skipped("d/broken", "a broken link"),
        Skipped("d/env", "a link to a hidden file or folder"),
        Skipped("d/key.txt", "a link that leads outside the named folders"),
        Skipped("d/self", "a loop of links"),
        "d/sub/a.txt",
        Skipped("d/sub/up", "a loop of links"),
    ]
    assert "d/key.txt" in found("d", "private")


def test_an_unreadable_folder_is_named_and_the_rest_is_read(monkeypatch):
    make("d/a/a.txt", "d/b.txt")
    listdir = os.listdir

    def refusing(path):  # Permissions would not stop root.
        if Path(path).name == "a":
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", refusing)
    assert found("d") == [Skipped("d/a", "unreadable (Permission denied)"), "d/b.txt"]


def test_a_folder_is_listed_only_when_it_is_reached():
    make("d/a.txt", "d/b/a.txt")
    files = find_files(["d"])
    next(files)
    make("d/b/later.txt")
    assert [path.name for path in files] == ["a.txt", "later.txt"]
