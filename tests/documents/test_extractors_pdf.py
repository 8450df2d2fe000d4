"""PDFs that are written here, operator by operator, so that each word's place is known."""

import textwrap

import pytest

import mc_plugins
from mc_plugins.documents import BlockKind, Extractor, read_passages
from mc_plugins.errors import DataError

LEFT, TOP, LEADING = 72, 700, 12
TIDES = (
    "The harbour dries out twice a day, and the boats that stay in it settle on the mud until the water comes back. "
    "Visitors who want to leave at any hour should take one of the moorings in the bay, where there are always two "
    "fathoms under the keel. The office lends a rowing boat for the way to the shore, and asks that it be left at the "
    "steps by the lighthouse."
)
FEES = (
    "Fees are paid at the office on the day of arrival, and they cover water, power and the use of the showers. "
    "A boat that stays for a whole week pays for five nights."
)


def text(words, x=LEFT, y=TOP, size=10, font="Plain", matrix="1 0 0 1"):
    escaped = words.replace("(", r"\(").replace(")", r"\)")
    return f"BT /{font} {size} Tf {matrix} {x} {y} Tm ({escaped}) Tj ET\n"


def lines(words, x=LEFT, y=TOP, **settings):
    return "".join(text(line, x, y - index * LEADING, **settings) for index, line in enumerate(words))


def row(cells, y):
    return "".join(lines(cell.split("\n"), LEFT + 150 * column, y) for column, cell in enumerate(cells) if cell)


def pdf(*pages, fields=(), trailer="", page_keys=""):
    """The fields go on the first page."""
    fonts = "".join(
        f"/{name} << /Type /Font /Subtype /Type1 /BaseFont /{base} /Encoding /WinAnsiEncoding >>"
        for name, base in {"Plain": "Helvetica", "Bold": "Helvetica-Bold", "Code": "Courier"}.items()
    )
    widgets = " ".join(f"{3 + 2 * len(pages) + index} 0 R" for index in range(len(fields)))
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    form = f"/AcroForm << /Fields [{widgets}] >>" if fields else ""
    objects = [f"<< /Type /Catalog /Pages 2 0 R {form} >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    for index, content in enumerate(pages):
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {4 + 2 * index} 0 R {page_keys} "
            f"/Resources << /Font << {fonts} >> >> /Annots [{'' if index else widgets}] >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    objects += [f"<< /Type /Annot /Subtype /Widget {field} >>" for field in fields]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + end).encode("cp1252")


def blocks(*pages, **settings):
    return Extractor.by_name("pdf")().blocks(pdf(*pages, **settings), "a.pdf", None)


def texts(*pages, **settings):
    return [block.text for block in blocks(*pages, **settings)]


def test_wrapped_lines_become_paragraphs_under_their_heading():
    page = text("The harbour", y=730, size=16) + lines(textwrap.wrap(TIDES, 80)) + lines(textwrap.wrap(FEES, 80), y=630)
    assert [(block.kind, block.text) for block in blocks(page)] == [
        (BlockKind.HEADING, "The harbour"),
        (BlockKind.PARAGRAPH, TIDES),
        (BlockKind.PARAGRAPH, FEES),
    ]


def test_an_indent_starts_a_paragraph():
    first, (opening, *rest) = textwrap.wrap(TIDES, 80), textwrap.wrap(FEES, 80)
    y = TOP - len(first) * LEADING
    assert texts(lines(first) + text(opening, LEFT + 15, y) + lines(rest, y=y - LEADING)) == [TIDES, FEES]


def test_a_sentence_runs_over_pages_without_headers_numbers_or_footnotes():
    wrapped = textwrap.wrap(TIDES, 80)
    note = text("1 The mud is soft.", y=90, size=8)
    pages = [
        text("Harbour guide", y=760) + lines(part) + extra + text(f"Page {number} of 2", 280, 40)
        for number, part, extra in [(1, wrapped[:3], note), (2, wrapped[3:], "")]
    ]
    assert texts(*pages) == ["Harbour guide", TIDES, "1 The mud is soft."]
    [passage] = read_passages(pdf(*pages), "GUIDE.PDF")
    turn = passage.text.index(wrapped[3])
    assert (passage.unit, passage.number_at(turn - 1), passage.number_at(turn)) == ("page", 1, 2)


def test_a_paragraph_runs_from_one_column_into_the_next():
    wrapped = textwrap.wrap(f"{TIDES} {FEES}", 30)
    assert texts(lines(wrapped[:11]) + lines(wrapped[11:], x=320)) == [f"{TIDES} {FEES}"]


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("light-", "house", "lighthouse"),
        ("moor-", "ings", "moorings"),
        ("well-", "kept", "well-kept"),
        ("deep-", "water", "deep-water"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("1990-", "1995", "1990-1995"),
        ("short-", "and long-term", "short- and long-term"),
    ],
)
def test_a_broken_word_is_joined_and_a_real_hyphen_is_kept(end, start, joined):
    opening = "The deep-water berth lies by the lighthouse, and the chart calls all of it the"
    assert texts(lines([f"{opening} {end}", f"{start} quay."])) == [f"{opening} {joined} quay."]


def test_a_letter_that_is_drawn_after_its_line_goes_back_into_its_word():
    # Each letter of this font is 6 points wide.
    line = "BT /Code 10 Tf 72 700 Td [(A na) 0 -600 (ve view of tides)] TJ ET\n"
    assert texts(line + text("ï", LEFT + 4 * 6, font="Code")) == ["A naïve view of tides"]


def test_a_form_keeps_its_lines():
    address = ["Ada Brook", "12 Long Harbour Road, Second Floor", "Saint Andrews"]
    fields = ["Tenant: Ada Brook", "Premises: the flat over the shop at the north end of the quay", "Term: one year"]
    spaced = text("Rent:", y=564) + text("$900", 250, 564) + text("Deposit" + "." * 30 + "$1,800", y=500)
    assert texts(lines(address) + lines(fields, y=600) + spaced) == [
        "\n".join(address),
        "\n".join([*fields, "Rent: $900"]),
        "Deposit\t$1,800",
    ]


def test_rows_keep_their_cells_when_these_wrap_or_are_empty():
    table = row(["Item", "Notes", "Price"], 700) + row(["Cleaning of\nthe stairs", "Once a\nweek", "$40"], 680)
    found = blocks(table + row(["Heating", "", "$75"], 648))
    assert [block.text for block in found] == [
        "Item\tNotes\tPrice",
        "Cleaning of the stairs\tOnce a week\t$40",
        "Heating\t\t$75",
    ]
    assert [block.kind for block in found] == [BlockKind.HEADER_ROW, BlockKind.ROW, BlockKind.ROW]


def test_a_table_of_numbers_that_fills_pages_loses_nothing():
    rows = [[str(number % 3), str(number % 2), "1"] for number in range(12)]
    pages = ["".join(row(cells, TOP - 24 * index) for index, cells in enumerate(part)) for part in (rows[:6], rows[6:])]
    assert texts(*pages) == ["\t".join(cells) for cells in rows]


def test_list_items_and_code_stay_apart():
    items = text("•") + text("Bring a rope", 90) + text("2.", y=688) + text("Pay the fee", 90, 688)
    code = ["for each boat in the harbour", "print its name"]
    assert texts(items + lines(code, y=650, font="Code")) == ["- Bring a rope", "2. Pay the fee", "\n".join(code)]


def test_a_page_on_its_side_is_read_and_a_watermark_stays_out_of_sentences():
    wrapped = textwrap.wrap(TIDES, 80)
    turned = "".join(text(line, 100 + LEADING * index, 72, matrix="0 1 -1 0") for index, line in enumerate(wrapped))
    assert texts(turned, page_keys="/Rotate 90") == [TIDES]
    mark = text("DRAFT", 200, 300, 60, matrix=".7 .7 -.7 .7")
    assert texts(lines(wrapped[:2]) + mark, lines(wrapped[2:])) == [TIDES, "DRAFT"]


def test_filled_in_fields_are_read_with_their_labels():
    fields = [
        "/FT /Tx /T (Text1) /V (Ada Brook) /Rect [130 696 300 712]",
        "/FT /Tx /T (Text2) /TU (Name of the boat) /V (Curlew) /Rect [72 500 300 516]",
        "/FT /Tx /T (Unfilled) /Rect [72 400 300 416]",
        "/FT /Tx /T (Secret) /V (unseen) /F 2 /Rect [72 300 300 316]",
    ]
    assert texts(text("Owner: ______________"), fields=fields) == ["Owner: Ada Brook", "Name of the boat: Curlew"]


def test_scanned_pages_among_others_are_counted_in_a_warning(caplog):
    picture = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI"
    assert texts(text("A letter."), picture, "") == ["A letter."]
    assert caplog.messages == ["a.pdf: no text was read from 1 of 3 pages, which may be scans"]


LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ({'o' * 32}) /U ({'u' * 32}) >> /ID [(a) (a)]"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pdf("0 0 100 100 re f"), "has no text; if it is a scan"),
        (pdf(text("Hello"), trailer=LOCK), "is encrypted"),
        (pdf(text("Hello"))[:60], "is cut short or damaged"),
        (b"<html>Not found</html>", "is not a PDF"),
        (pdf(*[text("Hello")] * 4), "is past the limit of 3 pages; set MCRUN_MAX_DOCUMENT_PAGES"),
    ],
    ids=["scan", "encrypted", "damaged", "misnamed", "long"],
)
def test_a_refusal_names_the_file_and_the_cause(data, cause, monkeypatch):
    monkeypatch.setenv("MCRUN_MAX_DOCUMENT_PAGES", "3")
    with pytest.raises(DataError, match=f"^a.pdf {cause}"):
        read_passages(data, "a.pdf")


@pytest.mark.parametrize(("numbers", "is_kept"), [([2, 2, 3, 4, 4, 5, 6, 6], False), ([2, 6, 1, 4, 4, 2, 6, 1], True)])
def test_a_table_of_contents_is_left_out_but_a_packing_list_is_not(numbers, is_kept):
    entries = "".join(
        row([f"Part {chr(65 + at)}", "", str(each)], TOP - 30 - 14 * at) for at, each in enumerate(numbers)
    )
    pages = [lines(textwrap.wrap(f"{'So ' * page}{FEES}", 70), y=400) for page in range(5)]
    assert ("Part C" in " ".join(texts(text("Contents", size=16) + entries, *pages))) == is_kept


def test_a_partly_scanned_file_has_an_error_beside_its_fields(tmp_path, builtin):
    picture = "BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI"
    (tmp_path / "a.pdf").write_bytes(pdf(text("The bridge opened in 1932."), picture))
    (row,) = mc_plugins.extract(builtin, tmp_path, "When did the bridge open?")
    assert (row["When did the bridge open?"], "1 of 2 pages" in row["error"]) == ("1932", True)
