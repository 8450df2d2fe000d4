import csv
import datetime
import gzip
import io
import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import write_lines

from mc_plugins import Answer
from mc_plugins.data.readers import AutoReader
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.readers.placing import place_answer
from mc_plugins.errors import DataError

ROWS = [
    ["Which agent?", 'Agent 007 said "no, thanks"; then left.', "007"],
    ["When?", "Łódź grew.\nIt opened in 1987.", "1987"],
]
EXPECTED = [(question, context, (Answer(answer, context.index(answer)),)) for question, context, answer in ROWS]
HEADER = ["question", "context", "answer"]


def content(path, reader=None):
    return [(each.question, each.context, each.answers) for each in read_dataset(path, reader).examples]


def table(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return buffer.getvalue()


def squad(**options):
    paragraphs = [{"context": c, "qas": [{"question": q, "answers": [{"text": a}]}]} for q, c, a in ROWS]
    return json.dumps({"version": "1.1", "data": [{"title": "t", "paragraphs": paragraphs}]}, **options)


def lines(record):
    return "".join(json.dumps(record(*row)) + "\n" for row in ROWS)


def mrqa_record(q, c, a):
    detected = [{"text": a, "char_spans": [[c.index(a), c.index(a) + len(a) - 1]]}]
    return {"context": c, "qas": [{"qid": q, "question": q, "answers": [a], "detected_answers": detected}]}


HF = lines(lambda q, c, a: {"question": q, "context": c, "answers": {"text": [a], "answer_start": [c.index(a)]}})
FILES = {
    "squad.json": squad(),
    "pretty.json": squad(indent=2),
    "bom.json": "\ufeff\r\n" + squad(indent=1).replace("\n", "\r\n"),
    "no_ending": squad(),
    "title_first.json": squad().replace('{"version": "1.1", ', '{"name": "x", "version": "1.1", '),
    "hf.jsonl": HF,
    "hf_as.json": HF,
    "cr.jsonl": HF.replace("\n", "\r"),
    "blank_lines.jsonl": "\n" + HF.replace("\n", "\r\n\r\n"),
    "list.json": json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS]),
    "passage.jsonl": lines(lambda q, c, a: {"Question": q, "passage": c, "answers": [a]}),
    "mrqa.jsonl": '{"header": {"dataset": "x"}}\n' + lines(mrqa_record),
    "table_as.json": table([HEADER, *ROWS]),
    "wrapped.jsonl": lines(lambda q, c, a: {"question": [q], "context": [c], "answers": json.dumps([a])}),
    "wrapped.csv": table([HEADER, *([q, str([c]), json.dumps({"text": [a]})] for q, c, a in ROWS)]),
    "numpy2.csv": table(
        [[*HEADER, "answer_start"], *([q, c, f"[np.str_('{a}')]", "[np.int64(1)]"] for q, c, a in ROWS)]
    ),
    "label_studio.csv": table(
        [["question", "text", "label"], *([q, c, json.dumps([{"start": 1, "text": a}])] for q, c, a in ROWS)]
    ),
    "doccano.jsonl": lines(
        lambda q, c, a: {
            "text": c,
            "question": q,
            "entities": [{"start_offset": c.index(a), "end_offset": c.index(a) + len(a)}],
        }
    ),
    "tuples.csv": table([HEADER, *([q, c, str((a,))] for q, c, a in ROWS)]),
    "markdown.txt": table([HEADER, ["---", ":---", "---"], *ROWS], delimiter="|"),
    "clean.csv": table([HEADER, *ROWS]),
    "excel.CSV": "\ufeff" + table([HEADER, *ROWS], lineterminator="\r\n"),
    "semicolons.csv": table([HEADER, *ROWS], delimiter=";"),
    "sep_line.csv": "sep=;\n" + table([HEADER, *ROWS], delimiter=";", quoting=csv.QUOTE_ALL),
    "tabs.tsv": table([HEADER, *ROWS], delimiter="\t"),
    "tabs.txt": table([HEADER, *ROWS], delimiter="\t"),
    "case.csv": table([[" Question", "CONTEXT ", "Answer Text"], *ROWS]),
    "title.csv": table([["Our questions, 2026"], [], HEADER, ROWS[0], ["", "", ""], [], ROWS[1]]),
    "footer.csv": table([HEADER, *ROWS, ["Total: 2", "", ""]]),
    "index.csv": table([["", *HEADER, "notes"], *([n, *row, "x"] for n, row in enumerate(ROWS))]),
    "pandas.csv": table(
        [
            ["question", "context", "answers"],
            *(
                [q, c, f"{{'text': array(['{a}'], dtype=object), 'answer_start': array([1], dtype=int32)}}"]
                for q, c, a in ROWS
            ),
        ]
    ),
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_every_way_of_saving_gives_the_clean_result(name, packed, tmp_path):
    path = tmp_path / (name + ".gz" * packed)
    path.write_bytes(gzip.compress(FILES[name].encode()) if packed else FILES[name].encode())
    assert content(path) == EXPECTED


def test_a_workbook_gives_cells_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    shown = [(7, "000", "007"), (1987, "General", "1987"), (0.25, "0%", "25%"), (1200.5, '"$"#,##0.00', "$1,200.50")]
    shown += [
        (datetime.datetime(1987, 5, 4), "d mmmm yyyy", "4 May 1987"),
        ("007", "@", "007"),
        (2.5, "General", "2.5"),
    ]
    for row in (["A title"], [], HEADER):
        book.active.append(row)
    for value, layout, text in shown:
        book.active.append(["What?", f"It was {text}.", value, None, "a note"])
        book.active.cell(book.active.max_row, 3).number_format = layout
    book.create_sheet("Notes", 0).append(["Nothing here"])
    book.save(tmp_path / "a.xlsx")
    assert [answers for _, _, answers in content(tmp_path / "a.xlsx")] == [(Answer(text, 7),) for _, _, text in shown]


def test_a_passage_merged_over_its_questions_belongs_to_each(tmp_path):
    book = openpyxl.Workbook()
    for row in (HEADER, ["Who?", "Al ran.", "Al"], ["Did what?", None, "ran"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "a.xlsx")
    assert content(tmp_path / "a.xlsx")[1] == ("Did what?", "Al ran.", (Answer("ran", 3),))


def test_a_tsv_without_quoting_keeps_its_quotation_marks(tmp_path):
    path = write_lines(tmp_path / "a.tsv", ["question\tcontext\tanswer", 'Who?\t"Go," said Al.\tAl'])
    assert content(path) == [("Who?", '"Go," said Al.', (Answer("Al", 11),))]


def test_a_leading_space_is_text_unless_the_header_has_it_too(tmp_path):
    tight = write_lines(tmp_path / "a.csv", ["question,context,answer", "Who?, Al ran.,Al"])
    spaced = write_lines(tmp_path / "b.csv", ["question, context, answer", 'Who?, " Al ran.", Al'])
    assert content(tight) == content(spaced) == [("Who?", " Al ran.", (Answer("Al", 1),))]


def test_columns_can_be_mapped_and_an_unknown_table_says_what_it_needs(tmp_path):
    path = write_lines(tmp_path / "a.csv", [table([["Frage", "Text", "Antwort"], *ROWS])])
    with pytest.raises(DataError, match=r"Found the columns: 'Frage', 'Text', 'Antwort'\. Needs 'question', 'context'"):
        content(path)
    assert content(path, AutoReader({"question": "Frage", "context": "Text", "answer": "Antwort"})) == EXPECTED


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"question,context,passage,answer\n", "both 'context' and 'passage' could be the context"),
        ("a.csv", b"question,context,answer\nWho?,Al, of Oslo, ran.,Al\n", "line 2: 5 cells under a header of 3"),
        (
            "a.csv",
            b'question,context,answer\nWho?,"Al ran.,Al\nWho?,Bo ran.,Bo\n',
            "line 2: a quoted cell is not closed",
        ),
        (
            "a.csv",
            "question,context,answer\nWo?,Köln,Köln".encode("cp1252"),
            "a.csv, line 2: not UTF-8 text; name its encoding with --encoding",
        ),
        ("a.tsv", "question\tcontext".encode("utf-16"), "a.tsv is not UTF-8"),
        ("a.jsonl", HF.encode() + b"{oops\n", "a.jsonl, line 3: not valid JSON"),
        ("a.jsonl", b'{"question": "Who?", "context": 5}', "line 1: 'context' must be a string, not a number"),
        ("a.jsonl", b'{"question": "Who?", "context": "Al"}', "line 1: it has no answers"),
        ("a.json", squad(indent=1).encode()[:-30], r"a.json: not valid JSON: .*line \d+"),
        ("a.json.gz", gzip.compress(HF.encode())[:-9], "is cut short or damaged"),
        (
            "a.csv",
            b"question,context,label\nWho?,Al,Al",
            "needs an 'answer'. Found the columns: 'question', 'context', 'label'",
        ),
        ("a.json", b"", "there are no questions"),
        ("a.xlsx", b"PK\x03\x04 and no more", "not a readable .xlsx"),
        ("a.parquet", b"PAR1 and no more", "not a readable Parquet"),
        ("a.csv", b"%PDF-1.7\n\xe2\xe3", "a.csv is a PDF"),
        (
            "a.jsonl",
            b'{"text": "Al", "question": "?", "label": [[1, 9, "A"]]}',
            "from 1 to 9 is not within the passage",
        ),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1", "an old or encrypted Office file"),
        ("a.json", b'{\n"question": "a"}\n{\n"question": "b"}', "as a list, or each on one line"),
        (
            "a.csv",
            b"question,context,answer,is_impossible\nWho?,Al ran.,Al,true",
            "line 2: 'is_impossible' is true, but",
        ),
    ],
)
def test_a_bad_file_is_refused_with_its_place(name, data, message, tmp_path):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(DataError, match=message):
        content(tmp_path / name)


@pytest.mark.parametrize("start", [19, 20, 0, -1, 999, "19", 19.0, "1.9E+01", None])
def test_a_wrong_offset_moves_to_its_text(start, tmp_path, caplog):
    record = {
        "question": "Where?",
        "context": "Mira keeps bees in Oslo.",
        "answers": [{"text": "Oslo", "answer_start": start}],
    }
    assert content(write_lines(tmp_path / "a.jsonl", [record]))[0][2] == (Answer("Oslo", 19),)
    assert ("moved 1 answer offsets" in caplog.text) == (start in (20, 0, -1, 999))


@pytest.mark.parametrize(
    ("context", "given_answer", "placed"),
    [
        ("Hi.\r\nOk.\r\nTea costs 4 euros.", Answer("4 euros", 18), Answer("4 euros", 20)),
        ("ab x ab x ab", Answer("ab", 6), Answer("ab", 5)),
        ("In 1987, 7 ships sank.", Answer("7"), Answer("7", 9)),
        ("In 1987, 7 ships sank.", Answer("7", 6), Answer("7", 6)),
        ("In the\nNorth Sea.", Answer("the north sea "), Answer("the\nNorth Sea", 3)),
        ("At Al’s mill.", Answer("Al's"), Answer("Al’s", 3)),
        ("It is 5.5 kg in 5 boxes.", Answer("5"), Answer("5", 16)),
        ("A ﬁlter, or a filter.", Answer("filter", 2), Answer("ﬁlter", 2)),
        ("äääääääää 3 or 2, 3", Answer("3", 19), Answer("3", 10)),
        ("It is 12.5 or 1,932 m.", Answer("1932.0"), Answer("1,932", 14)),
        ("On 3 May or 4 May 1987.", Answer("1987-05-04 00:00:00"), Answer("4 May 1987", 12)),
        ("On 4 May 1987.", Answer("5/4/1987"), Answer("4 May 1987", 3)),
        ("On 5 April 1987 or 4 May 1987.", Answer("5/4/1987"), Answer("5/4/1987", None)),
        ("In Oslo.", Answer("Bergen", 3), Answer("Bergen", None)),
    ],
)
def test_an_answer_is_placed_without_rewriting_the_passage(context, given_answer, placed):
    assert place_answer(given_answer, context) == placed


def test_unanswerable_questions_are_kept_apart_from_unlabelled_ones(tmp_path):
    base = {"question": "Who?", "context": "Al ran."}
    records = [
        base | {"answers": [], "is_impossible": True},
        base | {"answers": {"text": [], "answer_start": []}},
        base,
    ]
    assert [each.answers for each in AutoReader().read(str(write_lines(tmp_path / "a.jsonl", records)))] == [
        (),
        (),
        None,
    ]


KEYS = st.sampled_from(
    [
        "data",
        "paragraphs",
        "qas",
        "question",
        "context",
        "contexts",
        "answers",
        "answer",
        "text",
        "answer_start",
        "is_impossible",
        "id",
        "title",
        "detected_answers",
        "char_spans",
        "header",
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)
RECORDS = st.dictionaries(KEYS, JSON, max_size=3).map(lambda more: {"question": "q", "context": "c"} | more)
TABLES = st.text(",;\"\n\r\t\0[]{}'ab1 ").map(lambda body: ("question,context,answer,answer_start\n" + body).encode())


@given(
    st.binary() | (JSON | RECORDS).map(lambda value: json.dumps(value).encode()) | TABLES,
    st.sampled_from([".json", ".csv", "", ".xlsx"]),
)
def test_readers_give_examples_or_our_own_error(tmp_path, data, ending):
    (path := tmp_path / f"any{ending}").write_bytes(data)
    try:
        examples = read_dataset(path, labelled=False).examples
    except DataError:
        return
    for example in examples:
        assert all(a.start is None or example.context.startswith(a.text, a.start) for a in example.answers or ())


@pytest.mark.parametrize(
    ("name", "questions", "moved"),
    [
        ("covidqa_200423.json.gz", 1380, 234),
        ("squad2_dev_half_cs224n.json.gz", 6078, 0),
        ("adversarial_addonesent.hf.jsonl.gz", 1787, 0),
        ("mrqa_squad_dev_head.jsonl.gz", 1014, 9),
        ("xquad.de.json.gz", 1190, 0),
        ("xquad.zh.json.gz", 1190, 0),
    ],
)
def test_real_files_are_read_whole(real_data, name, questions, moved):
    dataset = read_dataset(real_data(f"formats/{name}"))
    assert (len(dataset.examples), dataset.moved, dataset.lost) == (questions, moved, [])
