"""A document's passages as one text, for what reads or shows it whole."""

from collections.abc import Sequence

from mc_plugins.documents.passages import Passage

_BETWEEN = "\n\n"


def joined(passages: Sequence[Passage]) -> Passage:
    marks, length = [], 0
    for passage in passages:
        marks += [(length + offset, number) for offset, number in passage.marks]
        length += len(passage.text) + len(_BETWEEN)
    return Passage(_BETWEEN.join(passage.text for passage in passages), passages[0].unit, tuple(marks))
