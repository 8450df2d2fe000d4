"""A text that is being written, and where its values stand."""

from collections.abc import Hashable
from typing import NamedTuple

from mc_plugins.types import Answer


class Value(NamedTuple):
    """`key` is what a question knows it by."""

    key: Hashable
    text: str


class Sheet:
    def __init__(self) -> None:
        self.text = ""
        self.answers: dict[Hashable, Answer] = {}

    def write(self, *pieces: str | Value) -> None:
        for piece in pieces:
            if isinstance(piece, Value):
                self.answers[piece.key] = Answer(piece.text, len(self.text))
            self.text += piece.text if isinstance(piece, Value) else piece

    def fill(self, template: str, label: str, value: Value, width: int = 0) -> None:
        """The template has {value}, its {label}, and {pad} for the spaces that make the label `width` long."""
        room = max(0, width - len(label))
        names = {"label": label, "lower": in_a_sentence(label), "pad": " " * room, "dots": "." * (room + 4)}
        before, after = (part.format_map(names) for part in template.split("{value}"))
        self.write(before, value, after)


def in_a_sentence(label: str) -> str:
    """Abbreviations keep their capitals."""
    return " ".join(word if word.isupper() else word.lower() for word in label.split())
