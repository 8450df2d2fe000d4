import io
import zipfile

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml

from mc_plugins.documents import BlockKind, Extractor, read_passages
from mc_plugins.errors import DataError

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def blocks(document):
    return Extractor.by_name("word")().blocks(saved(document), "a.docx", None)


def texts(document):
    return [block.text for block in blocks(document)]


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def with_body(xml):
    document = docx.Document()
    document.element.body[:0] = list(parse_xml(f"<w:body {NAMESPACES}>{xml}</w:body>"))
    return document


def test_blocks_come_in_order_with_the_number_of_their_paragraph():
    document = docx.Document()
    document.add_heading("Lease", 1)
    document.add_paragraph("")
    document.add_paragraph("Rent:\t$900\nTerm: one year")
    for cells, texts in zip(document.add_table(2, 2).rows, [("Item", "Price"), ("Heating", "$75")], strict=True):
        cells.cells[0].text, cells.cells[1].text = texts
    document.add_paragraph().add_run("Rules").bold = True
    document.add_paragraph("No pets", "List Bullet")
    document.add_paragraph("Pay on time", "List Number")
    document.add_paragraph("Keep it clean", "List Number")
    assert [(block.kind, block.text, block.marks[0][1]) for block in blocks(document)] == [
        (BlockKind.HEADING, "Lease", 1),
        (BlockKind.PARAGRAPH, "Rent:\t$900\nTerm: one year", 3),
        (BlockKind.HEADER_ROW, "Item\tPrice", 4),
        (BlockKind.ROW, "Heating\t$75", 6),
        (BlockKind.HEADING, "Rules", 8),
        (BlockKind.ITEM, "- No pets", 9),
        (BlockKind.ITEM, "1. Pay on time", 10),
        (BlockKind.ITEM, "2. Keep it clean", 11),
    ]


def test_clauses_have_the_numbers_that_word_shows():
    clause = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="90"/></w:numPr></w:pPr>' + run("Text") + "</w:p>"
    document = with_body("".join(clause.format(depth) for depth in (0, 1, 1, 2, 2, 0, 1)))
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{shown}"/></w:lvl>'
        for depth, (kind, shown) in enumerate([("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")])
    )
    document.part.numbering_part.element.extend(
        [
            parse_xml(f'<w:abstractNum {NAMESPACES} w:abstractNumId="90">{levels}</w:abstractNum>'),
            parse_xml(f'<w:num {NAMESPACES} w:numId="90"><w:abstractNumId w:val="90"/></w:num>'),
        ]
    )
    assert [text.split()[0] for text in texts(document)] == ["1.", "1.1", "1.2", "(i)", "(ii)", "2.", "2.1"]


def test_tracked_changes_are_accepted_and_hidden_text_goes():
    xml = (
        f"<w:p>{run('The rent is ')}<w:del><w:r><w:delText>$800</w:delText></w:r></w:del><w:ins>{run('$900')}</w:ins>"
        f"<w:moveFrom>{run(' moved')}</w:moveFrom>{run(' secret', '<w:vanish/>')}"
        f"<w:r><w:instrText>INCLUDETEXT other.docx</w:instrText></w:r>{run('.')}</w:p>"
    )
    assert texts(with_body(xml)) == ["The rent is $900."]


def test_links_controls_and_text_boxes_are_read_once():
    box = f"<w:txbxContent><w:p>{run('In the box.')}</w:p></w:txbxContent>"
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>"
    xml = (
        f"<w:p>{run('See ')}<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        f"</mc:AlternateContent></w:r><w:hyperlink>{run('the chart')}</w:hyperlink></w:p>"
        + control.format("", f"<w:p>{run('Owner: ')}{control.format('', run('Ada'))}</w:p>")
        + control.format("<w:showingPlcHdr/>", f"<w:p>{run('Click here')}</w:p>")
    )
    assert texts(with_body(xml)) == ["See the chart", "In the box.", "Owner: Ada"]


def test_headers_footers_and_notes_come_once_and_page_numbers_never():
    document = with_body(f"<w:p>{run('The body.')}</w:p>")
    section = document.sections[0]
    section.header.paragraphs[0].text = section.first_page_header.paragraphs[0].text = "Harbour Ltd"
    section.footer.paragraphs[0].text = "Page 1 of 3"
    section.footer.add_paragraph("Company 4471")
    notes = f"<w:footnotes {NAMESPACES}><w:footnote><w:p>{run('A note.')}</w:p></w:footnote></w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes, document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert texts(document) == ["Harbour Ltd", "The body.", "A note.", "Company 4471"]


def test_merged_cells_keep_the_columns_in_line():
    document = docx.Document()
    table = document.add_table(3, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Berth"
    table.cell(1, 0).merge(table.cell(2, 0)).text = "North"
    for place, text in {(0, 2): "Fee", (1, 1): "A", (1, 2): "$5", (2, 1): "B", (2, 2): "$7"}.items():
        table.cell(*place).text = text
    assert texts(document) == ["Berth\t\tFee", "North\tA\t$5", "North\tB\t$7"]


def rezipped(changes):
    source, file = zipfile.ZipFile(io.BytesIO(saved(with_body(f"<w:p>{run('Text.')}</w:p>")))), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name, content in ({name: source.read(name) for name in source.namelist()} | changes).items():
            target.writestr(name, content)
    return file.getvalue()


def test_an_entity_does_not_bring_in_another_file(tmp_path):
    (other := tmp_path / "other.txt").write_text("private")
    xml = (
        f'<!DOCTYPE d [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
        f"<w:document {NAMESPACES}><w:body><w:p>{run('Seen &other;')}</w:p></w:body></w:document>"
    )
    assert [passage.text for passage in read_passages(rezipped({"word/document.xml": xml}), "a.docx")] == ["Seen"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"), "is encrypted"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(100), "is an old .doc file"),
        (lambda: b"Just text", "is not a Word file"),
        (lambda: rezipped({})[:5000], "is damaged"),
        (lambda: rezipped({"word/document.xml": "<w:document"}), "is damaged"),
        (lambda: rezipped({"word/document.xml": "<workbook/>"}), "is another kind of Office file"),
        (lambda: rezipped({"filler": bytes(3_000_000)}), "is past the limit of 2,000,000 unpacked bytes"),
        (lambda: saved(docx.Document()), "is empty"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(make, cause, monkeypatch):
    monkeypatch.setenv("MCRUN_MAX_DOCUMENT_UNPACKED_BYTES", "2000000")
    with pytest.raises(DataError, match=f"^a.docx {cause}"):
        read_passages(make(), "a.docx")
