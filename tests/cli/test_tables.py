"""Answers stay with their rows: in JSON lines, in tables, and on the way back into `score`."""

import csv
import datetime
import subprocess

import openpyxl
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import AWKWARD, MCRUN, write_lines

ADDED = ["predicted_answer", "score", "found", "start", "end", "record", "error"]


def rows_of(path):
    if path.suffix == ".xlsx":
        return [["" if cell is None else cell for cell in row] for row in openpyxl.load_workbook(path).active.values]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".xlsx"])
def test_every_input_row_is_in_its_place_with_its_answer(exported_builtin, tmp_path, mcrun, ending):
    output = tmp_path / f"answers{ending}"
    assert mcrun("predict", exported_builtin, AWKWARD / "rows_shift.csv", "--output-file", output).status == 1
    header, *rows = rows_of(output)
    assert header == ["ticket", "question", "context", *ADDED]
    assert [row[:3] for row in rows] == rows_of(AWKWARD / "rows_shift.csv")[1:]
    assert [row[3] for row in rows] == ["1932", "", "", "Acme", "", "Oslo"]
    assert [bool(row[-1]) for row in rows] == [False, False, True, False, True, False]


def test_a_line_names_its_record_without_an_id(exported_builtin, mcrun):
    lines = mcrun("predict", exported_builtin, AWKWARD / "rows_shift.csv").lines
    assert [(line["record"], line["where"]) for line in lines] == [
        (1, "line 2"),
        *((n, f"line {n + 2}") for n in range(2, 6)),
    ]


@pytest.mark.parametrize("name", ["noid.csv", "heading_row.csv"])
def test_shards_joined_in_any_order_score_as_the_whole(exported_builtin, tmp_path, mcrun, name):
    shards = [mcrun("predict", exported_builtin, AWKWARD / name, "--shard", f"{n}/2").out for n in (1, 0)]
    (tmp_path / "joined.jsonl").write_text("".join(shards))
    assert mcrun("score", AWKWARD / name, tmp_path / "joined.jsonl").json["exact_match"] == 100


def test_answers_to_other_data_are_not_joined_by_number(exported_builtin, tmp_path, mcrun):
    mcrun("predict", exported_builtin, AWKWARD / "noid.csv", "--output-file", tmp_path / "p.jsonl")
    assert "is it for other data" in mcrun("score", AWKWARD / "heading_row.csv", tmp_path / "p.jsonl").error


TEXTS = st.sampled_from(["It opened in 1932.", "=SUM(A1) was -20 degrees", '\'=Al ran,\r\n"far"', "+Łódź;\tgrew", ""])
ROW = st.tuples(
    st.sampled_from(["", "", "1", "2", "a"]), st.sampled_from(["When?", "Who?", ""]), TEXTS, st.integers(0, 3)
)


@settings(max_examples=25)
@given(st.lists(ROW, max_size=7), st.booleans(), st.sampled_from([".jsonl", ".csv", ".tsv", ".xlsx"]))
def test_predict_then_score_equals_evaluate_on_any_table(tiny_run, tmp_path, mcrun, rows, has_title, ending):
    data, output = tmp_path / "data.csv", tmp_path / f"answers{ending}"
    with data.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerows([["Our questions"], []] * has_title + [["id", "question", "context", "answer", "score"]])
        table.writerows([key, asked, text, " ".join(text.split()[:words]), ""] for key, asked, text, words in rows)
        table.writerow(["", "Which?", "x", "x", "5"])
    mcrun("predict", tiny_run, data, "--output-file", output)
    scored, evaluated = mcrun("score", data, output).json, mcrun("evaluate", tiny_run, data).json
    assert scored == {key: evaluated[key] for key in scored}


def test_text_that_starts_like_a_formula_stays_text(exported_builtin, tmp_path, mcrun):
    records = [{"question": "What?", "context": text, "note": "@cmd"} for text in ("=1", "-20", "bell\x07")]
    data = write_lines(tmp_path / "a.jsonl", records)
    for ending in ("csv", "xlsx"):
        assert mcrun("predict", exported_builtin, data, "--output-file", tmp_path / f"a.{ending}").status == 0
    assert [row[1:3] for row in rows_of(tmp_path / "a.csv")[1:]] == [
        ["'=1", "'@cmd"],
        ["-20", "'@cmd"],
        ["bell\x07", "'@cmd"],
    ]
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert (sheet["B2"].value, sheet["B2"].data_type, sheet["D3"].value) == ("=1", "s", "-20")


def test_a_workbook_keeps_its_sheets_titles_and_typed_cells(exported_builtin, tmp_path, mcrun):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 3, 1)
    for sheet in (book.active, book.create_sheet("More")):
        for row in (
            ["A title"],
            [],
            ["question", "context", "due", "score"],
            ["When?", "It opened in 1932.", day, 0.25],
        ):
            sheet.append(row)
        sheet["D4"].number_format = "0%"
    book.save(tmp_path / "in.xlsx")
    mcrun("predict", exported_builtin, tmp_path / "in.xlsx", "--output-file", tmp_path / "out.xlsx", "--top-k", 2)
    written = openpyxl.load_workbook(tmp_path / "out.xlsx")
    assert written.sheetnames == ["Sheet", "More"]
    for sheet in written:
        assert [sheet[name].value for name in ("A1", "F3", "J3", "C4", "D4", "E4")] == [
            *("A title", "score (2)", "predicted_answer_2", day, 0.25, "1932")
        ]
        assert sheet["D4"].number_format == "0%"


def test_a_passage_too_long_for_a_cell_is_refused_and_not_cut(exported_builtin, tmp_path, mcrun):
    data = write_lines(tmp_path / "a.jsonl", [{"question": "?", "context": "a" * 40_000}])
    assert (
        "line 1: a workbook's cell holds"
        in mcrun("predict", exported_builtin, data, "--output-file", tmp_path / "a.xlsx").error
    )


def test_a_table_can_come_through_a_pipe(exported_builtin):
    table = (AWKWARD / "noid.csv").read_text()
    piped = subprocess.run(
        [*MCRUN, "predict", exported_builtin, "-"], input=table, text=True, capture_output=True, check=True
    )
    assert '"answer": "Anna Berg"' in piped.stdout.splitlines()[1]


def test_a_table_that_pandas_has_sorted_and_retyped_still_scores(exported_builtin, tmp_path, mcrun):
    records = [
        {"id": key, "question": "When?", "context": f"It opened in {year}.", "answer": year}
        for key, year in ((1.0, 1932), (None, 1811))
    ]
    data, output = write_lines(tmp_path / "a.jsonl", records), tmp_path / "a.csv"
    mcrun("predict", exported_builtin, data, "--output-file", output)
    pandas.read_csv(output).astype({"predicted_answer": float})[::-1].to_csv(output)
    assert [mcrun("score", gold, output).json["exact_match"] for gold in (data, output)] == [100, 100]


def test_sheets_with_different_columns_are_not_stacked_in_one_csv(exported_builtin, tmp_path, mcrun):
    book = openpyxl.Workbook()
    for sheet, header in ((book.active, ["question", "context"]), (book.create_sheet(), ["context", "question"])):
        sheet.append(header)
    book.save(tmp_path / "a.xlsx")
    refused = mcrun("predict", exported_builtin, tmp_path / "a.xlsx", "--output-file", tmp_path / "a.csv")
    assert "have different columns" in refused.error
