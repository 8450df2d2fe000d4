"""Choosing an extractor, the text formats, and refusals."""

import gzip
import os
import subprocess
import sys
import threading

import pytest

from mc_plugins.data.text.layout import Kind, lines_of
from mc_plugins.documents import Block, BlockKind, Extractor, read_file, read_passages, readable_suffixes
from mc_plugins.errors import ConfigError, DataError

PAGE = """<!DOCTYPE html>
<html><head><title>Unseen</title><style>p { color: red }</style></head>
<body><nav><a href="/">Unseen</a></nav>
<h1>The harbour<a href="#top">¶</a></h1>
<script>document.write("<p>Unseen</p>")
</script><!-- Unseen
-->
<p>It dries <b>out</b> twice a&nbsp;day,
and boats<span hidden>Unseen</span> settle<del>Unseen</del> on mud &amp; sand.
<div style="DISPLAY: none"><p>Unseen</div>
<ol start="3"><li>Bring a rope<li><p>Pay the fee</ol>
<table><tr><th>Berth<th>Fee
<tr><td>North
<td><p>five</p><p>pounds</p></table>
<pre>
if  wet:
    wait()</pre>
</body></html>
<p>Ada Brook<br>Quay Road
"""
NOTES = """# The harbour

It dries **out** twice a [day](https://example.org),
and boats<span hidden>Unseen</span> settle<!-- Unseen --> on mud &amp; sand.![Unseen](a.png)

<script>Unseen</script>

3. Bring a `rope`
4. Pay the fee

| Berth | Fee |
|---|---|
| North | five<br>pounds |

```python
if  wet:
    wait()
```

<p align="center">Ada Brook<br>Quay Road</p>
"""
EXPECTED = """The harbour

It dries out twice a day,{}and boats settle on mud & sand.

3. Bring a rope
4. Pay the fee

Berth\tFee
North\tfive pounds

if  wet:
    wait()

Ada Brook
Quay Road"""


def text_of(source, name, encoding=None):
    data = source if isinstance(source, bytes) else source.encode()
    return "\n\n".join(passage.text for passage in read_passages(data, name, encoding))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("source", "name", "wrap"), [(PAGE, "a.HTM", " "), (NOTES, "a.md", "\n")], ids=["html", "md"])
def test_markup_goes_and_each_word_keeps_its_line(source, name, wrap, line_end):
    [passage] = read_passages(source.replace("\n", line_end).encode(), name)
    assert (passage.text, passage.heading, passage.unit) == (EXPECTED.format(wrap), "The harbour", "line")
    for word in ("harbour", "dries", "boats", "sand", "rope", "Berth", "North", "pounds", "wet", "wait", "Quay"):
        assert passage.number_at(passage.text.index(word)) == source[: source.index(word)].count("\n") + 1, word


def test_the_layout_of_a_passage_is_seen():
    kinds = [line.kind for line in lines_of(text_of(PAGE, "a.html"))]
    assert kinds[:6] == [Kind.HEADING, Kind.PROSE, Kind.ITEM, Kind.ITEM, Kind.HEADER, Kind.ROW]


def test_lines_are_counted_to_the_end_of_a_long_page():
    [passage] = read_passages(b"<p>First.</p>" + b"\n" * 70_000 + b"<p>Last.</p>", "a.html")
    assert passage.number_at(passage.text.index("Last")) == 70_001


def test_a_table_that_only_lays_out_a_page_is_no_row():
    inner = "<table><tr><td rowspan=2>North<td>A<tr><td>B</table>"
    page = f"<table><tr><td>Menu<td><h2>Berths</h2><p>There are two.{inner}</table>"
    assert text_of(page, "a.html") == "Menu\n\nBerths\n\nThere are two.\n\nNorth\tA\nNorth\tB"


def test_a_page_that_nests_too_deeply_is_refused_rather_than_cut_short():
    assert text_of("<div>" * 200 + "Deep.", "a.html") == "Deep."
    try:
        assert text_of("First." + "<div>" * 5000 + "Deep.", "a.html") == "First.\n\nDeep."
    except DataError as error:
        assert "a.html cannot be read as HTML" in str(error)  # noqa: PT017 - The parser's depth varies by release.


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        ("<meta charset=iso-8859-1><p>“Café”".encode("cp1252"), None),
        ('<?xml version="1.0" encoding="windows-1252"?><p>“Café”'.encode("cp1252"), None),
        ("<meta charset=iso-8859-1><p>“Café”".encode("utf-8-sig"), None),
        ("<meta charset=iso-8859-1><p>“Café”".encode(), "utf-8"),
        ("<meta charset=nonsense><p>“Café”".encode(), None),
        ("<p>“Café”".encode("utf-16"), None),
    ],
)
def test_a_page_follows_its_own_charset_unless_one_is_named(data, encoding):
    assert text_of(data, "a.html", encoding) == "“Café”"


def test_markdown_keeps_front_matter_and_placeholders():
    [passage] = read_passages(b"---\nauthor: Ada\n---\nWrite to <name> or <ada@example.org>.\n", "a.md")
    assert passage.text == "author: Ada\n\nWrite to <name> or ada@example.org."
    assert passage.marks == ((0, 2), (13, 4))


@pytest.mark.parametrize("name", ["a.txt", "README", "standard input", "a.log", "a.rst"])
def test_other_names_are_plain_text(name):
    assert text_of("# <b>Café</b>".encode("utf-8-sig"), name) == "# <b>Café</b>"
    assert text_of("Café".encode("utf-16"), name, "utf-16") == "Café"


def test_gzip_is_unpacked_and_the_suffix_before_it_counts():
    assert text_of(gzip.compress(b"<p>Tides."), "a.html.GZ") == "Tides."


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (b"", "a.pdf", "is empty"),
        (b" \n\n", "a.txt", "is empty"),
        (b"<script>only()</script>", "a.html", "is empty"),
        (b"<!-- only -->", "a.html", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "a.txt", "is a binary file"),
        (b"\xd0\xcf\x11\xe0\xa1", "a.doc", "is an old or encrypted Office file"),
        (b"{\\rtf1 Text}", "a.rtf", "is an RTF file"),
        (b"PK\x03\x04", "a.odt", "is a zip or an Office file"),
        (b"%PDF-1.4", "a.txt", "is a PDF"),
        ("Café".encode("cp1252"), "a.md", "is not UTF-8 text; save it"),
        ("Café".encode("utf-16"), "a.txt", "is not UTF-8 text; save it"),
        (gzip.compress(b"Text", mtime=0)[:-9], "a.gz", "is cut short or damaged"),
        (gzip.compress(b"a" * 3000, mtime=0), "a.gz", "is past the limit of 2,000 unpacked bytes"),
        (b"a" * 1001, "a.txt", "is past the limit of 1,000 bytes; set MCRUN_MAX_DOCUMENT_BYTES"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(data, name, cause, monkeypatch):
    monkeypatch.setenv("MCRUN_MAX_DOCUMENT_BYTES", "1000")
    monkeypatch.setenv("MCRUN_MAX_DOCUMENT_UNPACKED_BYTES", "2000")
    with pytest.raises(DataError, match=f"^{name} {cause}"):
        read_passages(data, name)


def test_an_unknown_encoding_is_no_fault_of_the_file():
    with pytest.raises(ConfigError, match="unknown encoding"):
        read_passages(b"Text", "a.txt", "nonsense")


def test_a_file_is_refused_by_its_size_or_for_being_absent(tmp_path):
    with (huge := tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(10**11)
    for path, cause in {huge: "past the limit", tmp_path / "absent.txt": "no such file", tmp_path: "cannot be"}.items():
        with pytest.raises(DataError, match=cause):
            read_file(path)


def test_a_named_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["Tides."], daemon=True).start()
    assert read_file(pipe)[0].text == "Tides."


def test_a_missing_extra_is_named_and_text_needs_none(monkeypatch):
    for module in ("pypdfium2", "lxml.etree", "docx.package"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(DataError, match=r"^a\.pdf: this needs the 'documents' extra"):
        read_passages(b"%PDF-1.4", "a.pdf")
    assert text_of("<div>Tides.</div>", "a.md") == text_of("Tides.", "a.txt") == "Tides."


def test_reading_text_imports_no_plugin_and_no_library_of_another_format():
    script = (
        "import sys; from mc_plugins.documents import read_passages; read_passages(b'Text', 'a.txt');"
        "assert not {'torch', 'pypdfium2', 'docx', 'lxml'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_plugin_adds_a_suffix(monkeypatch):
    monkeypatch.setattr(Extractor, "_parts", Extractor.registered())

    @Extractor.register("slides")
    class Slides(Extractor):
        suffixes, unit = (".Slides",), "page"

        def blocks(self, data, name, encoding):
            for number, slide in enumerate(data.decode().split("\f"), start=1):
                yield Block(BlockKind.PARAGRAPH, slide, ((0, number),))

    assert {".slides", ".pdf", ".txt"} <= set(readable_suffixes())
    [passage] = read_passages(b"One.\fTwo.", "a.slides")
    assert (passage.text, passage.unit, passage.number_at(6)) == ("One.\n\nTwo.", "page", 2)
