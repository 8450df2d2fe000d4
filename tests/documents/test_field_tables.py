import csv
import datetime
import json
import os

import openpyxl
import pytest

import mc_plugins
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.documents.corrected_tables import CorrectedTableReader

WHEN, WHO = "When did the bridge open?", "Who built the bridge?"
BUILDERS = ["Agnes Thorne", "Peter Walker", "Maria Lopez", "John Carter", "Helen Brooks", "David Moore"]


@pytest.fixture
def reports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "reports").mkdir()
    for number, builder in enumerate(BUILDERS):
        (folder / f"{number}.txt").write_text(
            f"The bridge was built by {builder}.\n\nThe bridge opened in {1930 + number}."
        )
    return folder


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def labels_in(path):
    return [(each.question, each.answers) for each in read_dataset(path, CorrectedTableReader()).examples]


def test_each_document_gets_a_row_and_a_bad_one_its_error(reports, mcrun):
    (reports / "scan.pdf").write_bytes(b"%PDF-1.4 and no more")
    assert mcrun("extract", "builtin", "reports", "-q", WHEN, "-q", WHO, "--output-file", "out.csv").status == 0
    header, *rows, bad = rows_of("out.csv")
    assert header == [
        "file",
        WHEN,
        f"{WHEN} (score)",
        f"{WHEN} (place)",
        WHO,
        f"{WHO} (score)",
        f"{WHO} (place)",
        "error",
    ]
    assert [(row[0], row[1], row[3], row[4], row[6]) for row in rows] == [
        (os.path.join("reports", f"{number}.txt"), str(1930 + number), "line 3", builder, "line 1")
        for number, builder in enumerate(BUILDERS)
    ]
    assert "scan.pdf" in bad[-1]
    assert not any(bad[1:-1])


def test_a_field_that_is_not_found_stays_empty(reports, mcrun):
    rows = mcrun("extract", "builtin", "reports/0.txt", "-q", WHEN, "-o", "{'decoding.found_threshold': 1000}").lines
    assert rows == [{"file": "reports/0.txt", WHEN: None, f"{WHEN} (score)": None, f"{WHEN} (place)": None}]


def test_an_index_and_a_long_document_give_the_same_fields(reports, builtin):
    filler = "".join(
        f"Note {number}. " + "Sheep graze on the upper fields until the frost. " * 9 + "\n\n" for number in range(50)
    )
    (reports / "0.txt").write_text(filler + "The bridge opened in 1930.")
    mc_plugins.index("reports", "reports.index")
    (reports / "scan.pdf").write_bytes(b"%PDF-1.4 and no more")
    mc_plugins.index("reports", "reports.index")
    rows = mc_plugins.extract(builtin, "reports", WHEN)
    assert (rows[0][WHEN], rows[0][f"{WHEN} (place)"]) == ("1930", "line 101")
    assert mc_plugins.extract(builtin, "reports.index", WHEN) == rows


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
def test_a_table_reads_back_as_labels_and_its_text_stays_text(reports, builtin, ending):
    (reports / "0.txt").rename("=cmd.txt")
    mc_plugins.extract(builtin, "=cmd.txt", [WHEN, "=" + WHO], output_file=f"out.{ending}")
    assert labels_in(f"out.{ending}") == [(WHEN, (("1930", 60),)), ("=" + WHO, (("Agnes Thorne", 24),))]
    if ending == "xlsx":
        assert "f" not in [cell.data_type for row in openpyxl.load_workbook("out.xlsx").active for cell in row]
    if ending == "csv":
        assert not [cell for row in rows_of("out.csv") for cell in row if cell.startswith("=")]


def test_corrections_count_as_a_spreadsheet_saves_them(reports):
    text = "Ordered: 4 March 2024\nDeposit: $900\nRent: $900\nPaid: 4 March 2024"
    (reports / "lease.txt").write_text(text)
    workbook = openpyxl.Workbook()
    workbook.active.append(["Checked fields"])
    workbook.active.append(["File", "When was it paid?", "rent", "rent (place)", "Who signed?", "my notes"])
    workbook.active.append(["lease.txt", datetime.date(2024, 3, 4), "$900", "line 3", None, "ask Ann"])
    workbook.save(reports / "checked.xlsx")
    assert labels_in("reports/checked.xlsx") == [
        ("When was it paid?", (("4 March 2024", text.rindex("4 March")),)),
        ("rent", (("$900", text.rindex("$900")),)),
        ("Who signed?", ()),
    ]


def test_finetune_and_evaluate_take_the_table_as_it_is(reports, mcrun, builtin):
    mc_plugins.extract(builtin, "reports", [WHEN, WHO], output_file="out.csv")
    assert mcrun("evaluate", "builtin", "out.csv").json["total"] == 12
    assert mcrun("finetune", "builtin", "out.csv", "-s", "run", "-o", "{'trainer.num_epochs': 1}").json["finished"]
    data = json.loads((reports.parent / "run" / "run.json").read_text())["data"]
    assert data["train"]["questions"] + data["validation"]["questions"] == 12


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-q", WHEN, "-q", WHEN], "two columns"),
        (["-q", "File"], "two columns"),
        (["-q", " "], "'question' is empty"),
        (["-q", WHEN, "--output-file", "reports/0.txt"], "must end in"),
    ],
)
def test_mistakes_are_refused(reports, mcrun, arguments, message):
    assert message in mcrun("extract", "builtin", "reports", *arguments).error


def test_evaluate_scores_what_extract_wrote_with_its_empty_cells(reports, mcrun):
    doubting = "-o", "{'decoding.found_threshold': 1000}"
    mcrun("extract", "builtin", "reports", "-q", WHEN, "--output-file", "out.csv", *doubting)
    assert mcrun("evaluate", "builtin", "out.csv", *doubting).json["exact_match"] == 100
    assert mcrun("evaluate", "builtin", "out.csv", *doubting, "--always-answer").json["exact_match"] == 0


def test_running_again_keeps_a_corrected_table(reports, builtin, tmp_path):
    for _ in range(2):
        mc_plugins.extract(builtin, "reports", WHEN, output_file="out.csv")
    corrected = (tmp_path / "out.csv").read_text().replace("1930", "May 1930")
    (tmp_path / "out.csv").write_text(corrected)
    mc_plugins.extract(builtin, "reports", WHEN, output_file="out.csv")
    assert [path.read_text() for path in tmp_path.glob("out.earlier*")] == [corrected]


def test_a_renamed_column_counts_and_what_is_left_out_is_named(reports, tmp_path, caplog):
    rows = [f"file,Opened,{WHEN} (score),notes", "reports\\0.txt,1930,0.9,fine", "Total,1,,"]
    (tmp_path / "out.csv").write_text("\n".join(rows))
    with caplog.at_level("INFO"):
        assert labels_in("out.csv") == [(WHEN, (("1930", 60),))]
    assert [message.rpartition(": ")[2] for message in caplog.messages] == ["line 3", "notes"]
