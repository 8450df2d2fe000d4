"""Tables that are text: CSV, TSV and their kin."""

import functools
import importlib.util
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from overrides import override

from mc_plugins.data.readers.base import DatasetReader, TextReader
from mc_plugins.data.readers.fields import Row, Source
from mc_plugins.data.readers.tables import HEADER_SEARCH_ROWS, TableReader, TableRow
from mc_plugins.sources.limits import RECORD_SIZE
from mc_plugins.sources.text_files import has_bad_bytes, wrong_encoding

_SEPARATORS = ",;\t|"
_STRAY_QUOTE = "a quoted cell is not closed properly; double each quotation mark in it, and quote the whole cell"


class Dialect(NamedTuple):
    """With `is_spaced` a space follows each separator. Otherwise a leading space is part of the text."""

    separator: str
    is_spaced: bool = False
    width: int = 0
    question_column: int = 0

    def split(self, line: str) -> list[str]:
        """The cells of a line if quotation marks were only text."""
        return line.rstrip("\r\n").split(self.separator)


@functools.cache
def _own_csv() -> Any:
    """A second copy of Python's CSV parser, so that raising its limit on a cell leaves the host program's alone."""
    spec: Any = importlib.util.find_spec("_csv")
    module: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@DatasetReader.register("tsv")
@DatasetReader.register("csv")
class DelimitedReader(TableReader, TextReader):
    """A text table. The separator (comma, semicolon, tab or bar) is the one that makes a header."""

    @override
    def parse_lines(self, lines: Iterator[str], label: str) -> Iterator[Row]:
        head, dialect = [], None
        for line in itertools.islice(lines, HEADER_SEARCH_ROWS):
            head.append(line)
            if dialect := self.dialect_of(line):
                break
        first = next((line for line in head if line.strip()), None)
        if first is not None:
            dialect = dialect or Dialect(max(_SEPARATORS, key=first.count))
            table = self._cells(itertools.chain(head, lines), dialect, label)
            yield from self.table_rows(table, label, Source((), (), separator=dialect.separator))

    def dialect_of(self, line: str) -> Dialect | None:
        """The dialect in which this line is a header, if there is one."""
        for separator in _SEPARATORS:
            cells = line.split(separator)
            if self.is_header(cells):
                is_spaced = line.count(separator + " ") == line.count(separator)
                return Dialect(separator, is_spaced, len(cells), self.names.fields_of(cells).index("question"))
        return None

    def _cells(self, lines: Iterator[str], dialect: Dialect, label: str) -> Iterator[TableRow]:
        """A row that cannot be parsed costs its first line. Those that it seemed to take in are read again."""
        csv = _own_csv()
        csv.field_size_limit(min(RECORD_SIZE.value, 2**31 - 1))
        again: deque[str] = deque()
        used: list[str] = []

        def next_line() -> str:
            line = again.popleft() if again else next(lines, "")
            used.append(line)
            return line

        line_number = 1
        for number in itertools.count(1):
            used.clear()
            if not (first := next_line()):
                return
            where, problem = f"line {line_number}", None
            RECORD_SIZE.check(len(first.rstrip("\r\n")), f"{label}, {where}")
            source = itertools.chain([first], iter(next_line, ""))
            try:
                cells = next(
                    csv.reader(source, delimiter=dialect.separator, strict=True, skipinitialspace=dialect.is_spaced)
                )
            except csv.Error as error:
                cells, is_too_long = None, "field limit" in str(error)
                if is_too_long and not _is_whole_row(first, dialect):
                    RECORD_SIZE.check(RECORD_SIZE.value + 1, f"{label}, {where}")
            if cells is None or _has_swallowed_rows(used, dialect):
                again.extendleft(line for line in reversed(used[1:]) if line)
                cells = dialect.split(first)
                # Tab-separated files are often written with no quoting, so a cell may start with a quotation.
                is_unquoted = dialect.separator == "\t" and (len(used) == 1 or _is_whole_row(first, dialect))
                problem = None if is_unquoted else _STRAY_QUOTE
                del used[1:]
            if any(map(has_bad_bytes, cells)):
                problem = wrong_encoding(self.encoding)
            yield TableRow(number, where, cells, problem)
            line_number += len(used)


def _is_whole_row(line: str, dialect: Dialect) -> bool:
    return len(dialect.split(line)) == dialect.width


def _has_swallowed_rows(lines: Sequence[str], dialect: Dialect) -> bool:
    """Whether what parsed as a cell of several lines is really whole rows between two stray quotation marks."""
    if len(lines) == 1 or len(dialect.split(lines[0])) <= dialect.question_column:
        return False
    rows = [dialect.split(line) for line in lines[1:] if line.strip()]
    whole = [cells for cells in rows if len(cells) == dialect.width]
    if len(dialect.split(lines[0])) < dialect.width and not (whole and len(whole) == len(rows)):
        return False
    if any(cells[dialect.question_column].rstrip().endswith(("?", "？")) for cells in whole):
        return True
    if dialect.separator != "\t" or not _is_whole_row(lines[0], dialect) or len(whole) < len(rows):
        return False
    # Prose has commas, but lines do not all have a row's tabs by chance. Two can, if the cell holds a small table,
    # and then they do not read as a question of several words.
    return len(rows) > 1 or len(rows[0][dialect.question_column].split()) > 1
