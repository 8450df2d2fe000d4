"""Files as pandas, annotation tools and spreadsheets really write them."""

import csv
import datetime
import gzip
import json
import shutil
import tracemalloc

import openpyxl
import pandas
import pytest
from samples import AWKWARD, write_lines

from mc_plugins import Answer
from mc_plugins.data.readers import AutoReader
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.errors import DataError

FERRY = [[("Orla Brennick", 45), ("Brennick", 50)], [("1964", 37), ("1964", 37)]]


def answers(path, reader=None):
    return [list(each.answers) for each in read_dataset(path, reader).examples]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quote_start.tsv", [[("Bob", 19)], [("1932", 3)], [("27", 14)], [("Lyon", 3)]]),
        ("datasets_list.csv", FERRY),
        ("datasets_flattened.csv", FERRY),
        ("list_start.csv", [[("Bob", 0), ("Bob", 0)]]),
        ("repr_answers.jsonl", [[("Orla Brennick", 45)]]),
        ("pandas_float.jsonl", [[("1932", 13)], [("2.50", 9)]]),
        ("label_studio_full.json", [[("Orla Brennick", 45)]]),
        ("label_studio_start.json", [[("1964", 67)]]),
        ("doccano.jsonl", [[("1932", 21)]]),
        ("hf.parquet", [[("1932", 21)]]),
        ("one_pretty.json", [[("Bob", 0)]]),
        ("utf16_repeated.jsonl", [[("3", 18)]]),
        (
            "respelled_answers.jsonl",
            [[("the non-slip base", 24)], [("sturdy, but", 12)], [("Zürich", 75)], [("a ﬁlter", 90)]],
        ),
    ],
)
def test_it_is_read_with_or_without_its_ending(name, expected, tmp_path):
    assert answers(AWKWARD / name) == answers(shutil.copy(AWKWARD / name, tmp_path / "data")) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("imp_blank.csv", "line 2: 'is_impossible' is false, but the answer is empty"),
        ("formula.xlsx", "row 2: 'answer' is a formula that was saved without its value"),
        ("cp1252.csv", "line 2: not UTF-8 text; name its encoding with --encoding"),
    ],
)
def test_what_is_unclear_is_named(name, message):
    with pytest.raises(DataError, match=message):
        answers(AWKWARD / name)


@pytest.mark.parametrize(("name", "bad", "total"), [("bad_mid.csv", "line 3", 3), ("badbyte.jsonl", "line 4", 5)])
def test_a_bad_row_costs_only_itself(name, bad, total):
    rows = [row for row in AutoReader().rows(str(AWKWARD / name)) if row.is_record]
    assert ([row.where for row in rows if row.problem], len(rows)) == ([bad], total)


def test_rows_between_two_stray_quotes_of_a_csv_are_not_swallowed(tmp_path):
    lines = ["question,context", 'Who?,"Never said Bob.', "When?,In 1932.", 'How big?,It is 27"', "Where?,In Lyon."]
    rows = [row for row in AutoReader().rows(str(write_lines(tmp_path / "a.csv", lines))) if row.is_record]
    assert [(row.fields["question"], bool(row.problem)) for row in rows] == [
        ("Who?", True),
        ("When?", False),
        ("How big?", False),
        ("Where?", False),
    ]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize(
    "passage", ["Al{0} Bo\nCy{0} Di", "Al\nWhen it rains{0} it pours{0} they say\nBo", "Al{0}1\nBo{0}2\nCy{0}3"]
)
def test_real_cells_of_several_lines_still_read(tmp_path, separator, passage):
    with (tmp_path / "a.txt").open("w", newline="") as file:
        rows = [["question", "context", "answer"], ["Who?", passage.format(separator), "Al"]]
        csv.writer(file, delimiter=separator).writerows(rows)
    assert [each.context for each in read_dataset(tmp_path / "a.txt").examples] == [passage.format(separator)]


def test_an_encoding_can_be_named_on_any_command(tmp_path, mcrun):
    data = AWKWARD / "cp1252.csv"
    assert mcrun("evaluate", "builtin", data, "--encoding", "cp1252").json["f1"] == 100
    (wide := tmp_path / "wide.txt").write_text(data.read_text("cp1252"), "utf-16")
    assert mcrun("predict", "builtin", wide, "--encoding", "utf-16").lines[0]["answer"] == "Zoë"
    assert "with --encoding" in mcrun("ask", "builtin", "Who runs the café?", data).error
    assert "Zoë" in mcrun("ask", "builtin", "Who runs the café?", data, "--encoding", "cp1252").out
    assert "unknown encoding 'latin-99'" in mcrun("inspect", data, "--encoding", "latin-99").error


def test_every_stored_number_and_date_finds_its_spelling(tmp_path):
    examples = read_dataset(shutil.copy(AWKWARD / "cells.xlsx", tmp_path / "no_ending")).examples
    assert len(examples) == 27
    assert [f"It was {each.answers[0].text} then." for each in examples] == [each.context for each in examples]


@pytest.mark.parametrize(
    ("value", "context", "expected"),
    [
        (5, "It fell to -5 from 5.5, then 15, then 5.", ("5", 38)),
        (1200.5, "Es kostet 1.200,50 Euro.", ("1.200,50", 10)),
        (datetime.datetime(1987, 5, 4), "Not 14 May 1987 but May 4th, 1987.", ("May 4th, 1987", 20)),
        (datetime.datetime(2026, 5, 4), "It opens on 4 May each year.", ("4 May", 12)),
        (datetime.time(21, 0), "From 9 am to 9 pm.", ("9 pm", 13)),
    ],
)
def test_a_value_is_found_however_the_passage_spells_it(tmp_path, value, context, expected):
    book = openpyxl.Workbook()
    for row in (["question", "context", "answer"], ["What?", context, value]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert answers(tmp_path / "a.xlsx") == [[expected]]


def test_a_stray_format_at_the_bottom_of_a_sheet_takes_no_memory():
    tracemalloc.start()
    try:
        assert answers(AWKWARD / "stray_bottom.xlsx") == [[("Bob", 0)]]
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_data_frame_from_parquet_reads_alike_in_every_format(tmp_path, ending):
    labels = {"text": ["Al's, Ltd", 'the "mill"'], "answer_start": [0, 15]}
    record = {"question": "Who?", "context": 'Al\'s, Ltd owns the "mill".', "answers": labels}
    pandas.DataFrame([record]).to_parquet(tmp_path / "first.parquet")
    frame, path = pandas.read_parquet(tmp_path / "first.parquet"), tmp_path / f"a.{ending}"
    writers = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    writers.get(ending, lambda path: frame.to_json(path, orient="records", lines=True))(path)
    assert answers(path) == [[("Al's, Ltd", 0), ('the "mill"', 15)]]


def test_a_bracketed_answer_that_stands_in_the_passage_is_no_list(tmp_path):
    assert answers(write_lines(tmp_path / "a.csv", ["question,context,answer", "Which?,See [12].,[12]"])) == [
        [("[12]", 4)]
    ]


def test_a_task_that_nobody_annotated_is_not_unanswerable(tmp_path):
    data = {"text": "Al ran.", "question": "Who?"}
    span = {"value": {"start": 0, "end": 2}}
    done = [[{"result": [span]}], [], [{"result": [], "was_cancelled": True}], [{"result": []}]]
    (tmp_path / "a.json").write_text(json.dumps([{"data": data, "annotations": each} for each in done]))
    assert answers(tmp_path / "a.json") == [[("Al", 0)], []]
    assert answers(write_lines(tmp_path / "b.jsonl", [data | {"label": each} for each in ([], [[0, 2, "A"]])])) == [
        [("Al", 0)]
    ]


def test_a_browsers_offsets_after_emoji_mark_the_same_words(tmp_path):
    record = {"text": "🎉🎉 Home won today", "question": "Who?", "label": [[5, 9, "A"]]}
    assert answers(write_lines(tmp_path / "a.jsonl", [record])) == [[("Home", 3)]]


def test_mrqa_keeps_a_detected_answer_that_is_not_listed(tmp_path):
    detected = [{"text": "Big Apple", "char_spans": [[15, 23]]}]
    qa = {"qid": "1", "question": "Where?", "answers": ["New York"], "detected_answers": detected}
    (tmp_path / "a.jsonl.gz").write_bytes(
        gzip.compress(json.dumps({"context": "It lies in the Big Apple.", "qas": [qa]}).encode())
    )
    assert answers(tmp_path / "a.jsonl.gz") == [[Answer("Big Apple", 15), Answer("New York", None)]]
