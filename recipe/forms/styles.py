"""The ways to set labelled values and tables as text."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from recipe.forms.sheet import Sheet, Value


class TableStyle(NamedTuple):
    """What stands before, between and after a row's cells, and the sign that is drawn under the header."""

    left: str
    between: str
    right: str
    is_padded: bool
    rule: str = ""


class Styles(NamedTuple):
    """`fields` has templates for `Sheet.fill`. Those that do not end a line put several fields on one."""

    fields: list[str]
    tables: list[TableStyle]
    headings: list[str]


TRAINING = Styles(
    [
        *["{label}: {value}\n"] * 8,
        *["{label}:{pad} {value}\n", "{label}{pad}   {value}\n", "{label}\t{value}\n", "- {label}: {value}\n"] * 2,
        *("{label}\n{value}\n\n", "{label}:\n{value}\n\n", "{label}\n{value}\n", "{label}:\n  {value}\n"),
        *("{label}\n\n{value}\n\n", "{label}: {value}\n\n", "{label}:\t{value}\n", "{label}{pad} : {value}\n"),
        *("{label} = {value}\n", "{label} - {value}\n", "{label} {dots} {value}\n", "{label} {value}\n"),
        *(
            "**{label}:** {value}\n",
            "• {label} – {value}\n",
            "| {label}{pad} | {value} |\n",
            '  "{lower}": "{value}",\n',
        ),
        *(
            "{label}: {value}    ",
            "{label}: {value}    ",
            "{label}: {value} | ",
            "{label}: {value}; ",
            "{label}: {value}\t",
        ),
        *("- {value} ({lower})\n", "{lower}={value}\n", "1. {label}\n{value}\n", "2) {label}: {value}\n"),
        *("{label}:{pad}  {value}          ", "{label} {dots}...... {value}\n"),
    ],
    [
        *[TableStyle("", "\t", "", False)] * 3,
        TableStyle("| ", " | ", " |", False, "-"),
        TableStyle("| ", " | ", " |", True, "-"),
        TableStyle("", " | ", "", False),
        TableStyle("", "   ", "", True),
        TableStyle("", "  ", "", True, "-"),
    ],
    ["{}\n", "{}\n\n", "{}\n\n", "## {}\n\n", "{}:\n", "{}\n--------\n", "[{}]\n", "**{}**\n"],
)
UNSEEN = Styles(
    [
        *("* {label} :: {value}\n", "[{label}] {value}\n", "{label}{pad} -> {value}\n", "    {label}: {value};\n"),
        *("__{label}__: {value}\n", "{label} — {value}\n", "> {label}\n> {value}\n\n", "({label}) {value}\n"),
        *("{label}:  {value}  /  ", "+ {label}:{pad}\t{value}\n"),
    ],
    [
        TableStyle("|", "|", "|", False, "="),
        TableStyle("  ", "     ", "", True, "="),
        TableStyle("", " \t ", "", True),
        TableStyle("│ ", " │ ", " │", True, "─"),
    ],
    ["=== {} ===\n", "#### {}\n", "{}\n~~~~~~\n\n"],
)

_SENTENCES = [
    *["The {lower} is {value}. "] * 3,
    *("The {lower} shall be {value}. ", "Your {lower} will be {value}. ", "Our records give the {lower} as {value}. "),
    *("We have agreed on a {lower} of {value}. ", "As for the {lower}, it was {value}. ", "{value} is the {lower}. "),
    *("Please note the {lower}, {value}, for your files. ", "A {lower} of {value} applies. "),
    *("This comes with a {value} {lower}. ", "The {lower} ({value}) has been confirmed. "),
]
_CLAUSES = [
    ("The {lower} is {value}, ", "and the {lower} is {value}. "),
    ("It has a {lower} of {value} ", "and a {lower} of {value}. "),
    ("Besides the {lower} of {value}, ", "there is a {lower}, which is {value}. "),
]


def write_fields(sheet: Sheet, fields: Sequence[tuple[str, Value]], template: str, rng: Random) -> None:
    width = max(len(label) for label, _ in fields)
    on_a_line = 1 if template.endswith("\n") else rng.choice([2, 2, 3])
    for number, (label, value) in enumerate(fields, start=1):
        sheet.fill(template, label, value, width)
        if on_a_line > 1 and (number % on_a_line == 0 or number == len(fields)):
            sheet.text = sheet.text.rstrip(" \t|;/") + "\n"


def write_sentences(sheet: Sheet, fields: Sequence[tuple[str, Value]], filler: Sequence[str], rng: Random) -> None:
    left = list(fields)
    while left:
        templates = rng.choice(_CLAUSES) if len(left) > 1 and rng.random() < 0.4 else [rng.choice(_SENTENCES)]
        for template in templates:
            sheet.fill(template, *left.pop())
        if rng.random() < 0.3:
            sheet.write(rng.choice(filler), " ")
    sheet.text = sheet.text.rstrip() + "\n"


def write_table(sheet: Sheet, rows: Sequence[Sequence[Value]], style: TableStyle, rng: Random) -> None:
    widths = [max(len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    is_flush_right = [column > 0 and rng.random() < 0.3 for column in range(len(widths))]
    for number, row in enumerate(rows):
        sheet.write(style.left)
        for column, cell in enumerate(row):
            pad = " " * (widths[column] - len(cell.text)) if style.is_padded else ""
            before, after = (pad, "") if is_flush_right[column] else ("", pad)
            sheet.write(style.between if column else "", before, cell, after)
        sheet.write(style.right, "\n")
        if number == 0 and style.rule:
            dashes = [style.rule * (max(width, 3) if style.is_padded else 3) for width in widths]
            sheet.write(style.left, style.between.join(dashes), style.right, "\n")
