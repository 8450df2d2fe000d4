"""The words that a mistyped one may have been."""

import string


def one_slip_away(word: str) -> list[str]:
    """With two neighbours swapped, or a letter dropped, added or replaced."""
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    swapped = [left + right[1] + right[0] + right[2:] for left, right in splits[:-2]]
    dropped = [left + right[1:] for left, right in splits[:-1]]
    added = [left + letter + right for left, right in splits for letter in string.ascii_lowercase]
    replaced = [left + letter + right[1:] for left, right in splits[:-1] for letter in string.ascii_lowercase]
    return [other for other in (*swapped, *dropped, *added, *replaced) if other != word]
