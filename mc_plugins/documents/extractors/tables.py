"""From the cells of a table to its rows."""

import dataclasses

from mc_plugins.documents.extractors.base import Block, BlockKind

# A merged cell is repeated in each of its rows. These bounds keep a small file from growing without end.
_MOST_MERGED_COLUMNS, _LONGEST_REPEATED_CELL = 30, 100
_LONGEST_CELL_OF_DATA = 600


@dataclasses.dataclass
class _Cell:
    columns: int
    rows: int
    blocks: list[Block] = dataclasses.field(default_factory=list)

    @property
    def is_layout(self) -> bool:
        """Whether it only places a part of the page, such as an article or another table."""
        if any(block.kind == BlockKind.HEADER_ROW for block in self.blocks):
            return True
        return len(self.blocks) > 1 and sum(len(block.text) for block in self.blocks) > _LONGEST_CELL_OF_DATA


class Table:
    def __init__(self) -> None:
        self._cells: list[_Cell] = []
        self._has_header = False
        # By column: the text of a cell that reaches down from above, and how many more rows it covers.
        self._reaching_down: dict[int, tuple[str, int]] = {}

    def start_cell(self, columns: int, rows: int) -> None:
        self._cells.append(_Cell(min(max(columns, 1), _MOST_MERGED_COLUMNS), rows))

    def fill_cell(self, blocks: list[Block]) -> None:
        if self._cells:
            self._cells[-1].blocks += blocks

    def end_row(self) -> list[Block]:
        """One row, or the cells' own blocks where the row is not one of data."""
        cells, self._cells = self._cells, []
        is_alone = len(cells) == 1 and not self._reaching_down
        texts = self._texts(cells)
        blocks = [block for cell in cells for block in cell.blocks]
        if not blocks or any(cell.is_layout for cell in cells) or (is_alone and not self._has_header):
            return blocks
        kind = BlockKind.ROW if self._has_header else BlockKind.HEADER_ROW
        self._has_header = True
        marks, offset = [(0, blocks[0].marks[0][1])], 0
        for text, line in texts:
            if line is not None and line != marks[-1][1]:
                marks.append((offset, line))
            offset += len(text) + 1
        return [Block(kind, "\t".join(text for text, _ in texts).rstrip(), tuple(marks))]

    def _texts(self, cells: list[_Cell]) -> list[tuple[str, int | None]]:
        """The text in each column, and its line if it was written in this row."""
        above = self._reaching_down
        self._reaching_down = {column: (text, rows - 1) for column, (text, rows) in above.items() if rows > 1}
        texts: list[tuple[str, int | None]] = []

        def fill_from_above() -> None:
            while len(texts) in above:
                texts.append((above[len(texts)][0], None))

        for cell in cells:
            fill_from_above()
            text = "" if cell.is_layout else " ".join(word for block in cell.blocks for word in block.text.split())
            line = cell.blocks[0].marks[0][1] if cell.blocks else None
            for _ in range(cell.columns):
                if cell.rows > 1 and len(texts) < _MOST_MERGED_COLUMNS:
                    repeated = text if len(text) <= _LONGEST_REPEATED_CELL else ""
                    self._reaching_down[len(texts)] = repeated, cell.rows - 1
                texts.append((text, line))
                text, line = "", None
        fill_from_above()
        return texts
