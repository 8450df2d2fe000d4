"""A table in each of the forms that it may be wanted in."""

import csv
import enum
import io
import json
import re
from dataclasses import dataclass

from mc_plugins.data.readers.answers.table_files import guarded
from mc_plugins.types import Json

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"} | {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # After a row's end, these would be read as its arguments.
}


class Format(enum.StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"
    JSON = "json"


@dataclass(frozen=True)
class Table:
    """`records` has the exact values, for programs. `cells` has a header and rounded rows, for people."""

    records: list[Json]
    cells: list[list[str]]
    notes: list[str]


def render(table: Table, layout: Format) -> str:
    if layout is Format.JSON:
        return json.dumps({"rows": table.records, "notes": table.notes}, indent=2) + "\n"
    if layout is Format.CSV:
        return _csv(table.records)
    cells = [[" ".join(cell.split()) for cell in row] for row in table.cells]
    notes = [" ".join(note.split()) for note in table.notes]
    if layout is Format.MARKDOWN:
        escaped = [list(map(_markdown_text, row)) for row in cells]
        return "\n\n".join([markdown_table(escaped), *map(_markdown_text, notes)]) + "\n"
    alignments = ["left"] + ["right"] * (len(cells[0]) - 1)
    if layout is Format.LATEX:
        escaped = [[cell.translate(str.maketrans(_LATEX)) for cell in row] for row in cells]
        return "\n".join([_tabulated(escaped, "latex_raw", alignments), *(f"% {note}" for note in notes)]) + "\n"
    return "\n".join([_tabulated(cells, "simple", alignments), "", *notes]).rstrip() + "\n"


def markdown_table(cells: list[list[str]]) -> str:
    """Its columns are not padded, since one long cell would widen every line."""
    return _tabulated(cells, "github", None)


def _tabulated(cells: list[list[str]], style: str, alignments: list[str] | None) -> str:
    from tabulate import tabulate

    padding = "left" if alignments else None
    return tabulate(cells[1:], cells[0], style, disable_numparse=True, stralign=padding, colalign=alignments)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*<>|&\[\]]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


def _csv(records: list[Json]) -> str:
    buffer = io.StringIO()
    columns = list(dict.fromkeys(key for record in records for key in record))
    writer = csv.DictWriter(buffer, columns, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(
        {key: guarded(value) if isinstance(value, str) else value for key, value in record.items()}
        for record in records
    )
    return buffer.getvalue()
