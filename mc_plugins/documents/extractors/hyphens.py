"""Joining the lines of a printed paragraph. A hyphen at the end of one may break a word or belong to it."""

import re
from collections.abc import Sequence

import regex

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_BROKEN = re.compile(r"(?<![^\W_])([^\W\d_]+)-\n([^\W\d_]+)")
_LAST_WORD = re.compile(r"(?<![^\W_])[^\W\d_]+(?=-$)")
_FIRST_WORD = re.compile(r"[^\W\d_]+")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}，。、；：]{2}")
_STARTS_OF_COMPOUNDS = re.compile(
    "all|cross|half|high|ill|long|low|non|part|self|short|so|well|third|two|three|four|five"
    "|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
)
_AFTER_A_HANGING_HYPHEN = ("and ", "or ")
_SHORTEST_WORD_OF_A_COMPOUND, _LONGEST_WORD = 3, 60
_LINES_THAT_SHOW_A_HABIT, _SHARE_OF_LINES_THAT_HYPHENATION_BREAKS = 40, 0.04


class LineJoiner:
    """Decides by how the document spells the word elsewhere, and by whether it breaks words at all."""

    def __init__(self, lines: Sequence[str]) -> None:
        text = "\n".join(lines).lower()
        breaks = _BROKEN.findall(text)
        words = set(_WORD.findall(_BROKEN.sub(" ", text)))
        self._words = {part for word in words for part in word.split("-")}
        self._compounds = {pair for word in words for pair in zip(word.split("-"), word.split("-")[1:], strict=False)}
        self._breaks_words = (
            len(lines) < _LINES_THAT_SHOW_A_HABIT
            or len(breaks) > _SHARE_OF_LINES_THAT_HYPHENATION_BREAKS * len(lines)
            or 4 * sum(first + second in self._words for first, second in breaks) > len(breaks)
        )

    def ending(self, line: str, following: str) -> str:
        """A line as it stands before the next of its paragraph: with a space, without one, or without its hyphen."""
        if line.endswith("\xad"):
            return line[:-1]
        if _UNSPACED.fullmatch(line[-1:] + following[:1]):
            return line
        if len(line) < 2 or line[-1] not in "-‐–—/" or line[-2] == " ":
            return f"{line} "
        tail = line[-_LONGEST_WORD:].rpartition(" ")[2]
        first, second = _LAST_WORD.search(tail), _FIRST_WORD.match(following)
        if not first or not second:
            return line
        if (first[0] + second[0]).lower() not in self._words and following.startswith(_AFTER_A_HANGING_HYPHEN):
            return f"{line} "
        return line[:-1] if self._is_one_word(first[0], second[0]) else line

    def _is_one_word(self, first: str, second: str) -> bool:
        changes_case = second[0].isupper() != first[-1].isupper()
        first, second = first.lower(), second.lower()
        if (first, second) in self._compounds:
            return False
        if first + second in self._words:
            return True
        are_words = all(len(word) >= _SHORTEST_WORD_OF_A_COMPOUND and word in self._words for word in (first, second))
        return self._breaks_words and not (changes_case or are_words or _STARTS_OF_COMPOUNDS.fullmatch(first))
