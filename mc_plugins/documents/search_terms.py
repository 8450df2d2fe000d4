"""What the search index is given of a passage, and of a question."""

import regex

from mc_plugins.data.text.normal_form import normalize
from mc_plugins.data.text.tokenizers import UNSPACED

_UNSPACED = regex.compile(f"[{UNSPACED}]")
_TERM = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
# They say nothing of the subject, and searching for them would visit nearly every passage.
_COMMON = frozenset(
    regex.split(
        " ",
        "a about an and are as at be been by can did do does for from had has have how i in is it its many me much my "
        "of on or s that the their there they this to was we were what when where which who whom whose why will with",
    )
)
_MOST_TERMS = 64


def searchable(text: str) -> str:
    """In its normal form, with each character of a script without spaces as a word."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", normalize(text).text)


def query_for(question: str) -> str:
    """Any of its words, in the syntax of SQLite's FTS5. A quoted run of letters and digits is never an operator."""
    words = list(dict.fromkeys(_TERM.findall(searchable(question).lower())))
    terms = [word for word in words if word not in _COMMON] or words
    return " OR ".join(f'"{term}"' for term in terms[:_MOST_TERMS])
