import textwrap

import numpy as np
import pytest
from samples import BRIDGE

from mc_plugins import Answer, Example
from mc_plugins.data.features import layouts
from mc_plugins.data.features.vectors import VectorFile
from mc_plugins.data.features.words import WordFeaturizer
from mc_plugins.data.text.layout import Kind, lines_of
from mc_plugins.data.text.tokenizers import RegexTokenizer

PROSE = (
    "The ferry to Holm leaves from the north pier, and carries 212 passengers. It was built in 1987 by the yard at "
    "Lerwick. One rule is strict: dogs stay on deck. In winter a smaller boat takes its place, because Holm Harbour "
    "is too shallow at low tide - or so the crew say."
)


@pytest.fixture(scope="module")
def featurizer():
    featurizer = WordFeaturizer(
        RegexTokenizer(), match_features=True, layout=True, window_tokens=64, overlap_tokens=8, min_word_passages=1
    )
    featurizer.fit([Example(0, "When did it open?", BRIDGE, (Answer("1932", 21),))])
    return featurizer


def batch_of(featurizer, question, text):
    passage = featurizer.encode(text)
    return featurizer.collate(featurizer.windows(featurizer.encode_question(question, passage), passage))


def column_at(featurizer, question, text, name):
    """By each token's text, one of the named layout features. The text has one window."""
    values = batch_of(featurizer, question, text)["passage_layout"][0, :, -len(layouts.Columns._fields) :]
    words = [text[start:end] for start, end in featurizer.encode(text).offsets]
    return dict(zip(words, values[:, layouts.Columns._fields.index(name)], strict=False))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("width", [32, 45, 72, 110])
def test_a_hard_wrapped_paragraph_reads_as_an_unwrapped_one(featurizer, width, ending):
    wrapped = textwrap.fill(PROSE, width).replace("\n", ending)
    plain, other = (batch_of(featurizer, "Who built the ferry?", f"Ferries\n\n{text}") for text in (PROSE, wrapped))
    for name in plain:
        np.testing.assert_array_equal(plain[name], other[name], err_msg=name)


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("Deposit\nThe deposit is $900.", "HEADING PROSE"),
        ("## Rent\nIt is due on the first\nday of each month.", "HEADING PROSE"),
        ("4. Notice\nEither side may give notice.", "HEADING PROSE"),
        ("Tenant of the upper flat: Ann Lee\nMonthly rent in euros: 900\nnotice: one month", "FIELD FIELD FIELD"),
        ("Landlord:\tTom Reed\nPhone:\t\t555 0100", "FIELD FIELD"),
        ("Rent ........ 900\nDeposit ..... 1,800", "FIELD FIELD"),
        ("Rent: 900    Deposit: 1,800\nFrom: May    To: June", "FIELD FIELD"),
        ("Bring:\n- a tent that sleeps four people and\n  keeps out rain\n- rope", "HEADING ITEM ITEM"),
        ("| Item | Price |\n|---|---|\n| Rope | 9 |", "HEADER RULE ROW"),
        ("Item  Price\nRope  9", "HEADER ROW"),
        ("It rained.  We left.\n\nAcme Industrial Supplies Limited\n12 Harbour Road", "PROSE HEADING PROSE"),
    ],
)
def test_lines_are_told_apart(text, kinds):
    assert [line.kind for line in lines_of(text)] == [Kind[name] for name in kinds.split()]


@pytest.mark.parametrize(
    "table",
    [
        "Item\tPrice\tUnit price\nRope\t\t11\nTent\t22\t33",
        "| Item | Price | Unit price |\n| Rope | | 11 |\n| Tent | 22 | 33 |",
        "Item   Price   Unit price\nRope                   11\nTent      22           33",
    ],
)
def test_a_cell_knows_its_row_and_its_column(featurizer, table):
    asked = column_at(featurizer, "tent price", table, "column_asked")
    assert [asked[cell] for cell in ("Tent", "11", "22", "33")] == [0, 0.5, 1, 0.5]
    in_row = column_at(featurizer, "tent price", table, "line_share")
    assert [in_row[cell] for cell in ("11", "22", "33")] == [0, 0.5, 0.5]


def test_a_heading_counts_for_what_is_under_it(featurizer):
    shares = column_at(featurizer, "seller phone", "Buyer\nPhone: 11\n\nSeller\nPhone: 22", "heading_share")
    assert (shares["11"], shares["22"]) == (0, 0.5)


def test_a_long_text_is_cut_between_paragraphs_and_each_token_is_owned_once(featurizer):
    text = f"Bridges\n\n{BRIDGE}\n\nBoats\n\n{PROSE} {PROSE}\n\n{BRIDGE}"
    passage = featurizer.encode(text)
    windows = featurizer.windows(featurizer.encode("When?"), passage)
    starts = [text[window.offsets[0, 0] :] for window in windows]
    assert (starts[0], starts[1][:5], starts[-1]) == (text, "Boats", BRIDGE)
    owned = [window.first + token for window in windows for token in range(*window.owned)]
    assert owned == list(range(len(passage.ids)))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Who built the frery to Holm?", "Who built the ferry to Holm?"),
        ("Is the yard at Lerwik?", "Is the yard at Lerwick?"),
        ("Wehre is the pier?", "Where is the pier?"),
    ],
)
def test_a_typo_reads_as_the_word_that_was_meant(tmp_path, typed, meant):
    (vectors := tmp_path / "vectors.txt").write_text(
        "".join(f"{word} 1\n" for word in ("where", "who", "built", "the"))
    )
    featurizer = WordFeaturizer(
        RegexTokenizer(), VectorFile(str(vectors), 1), min_word_count=None, mend_typos=True, min_word_passages=1
    )
    featurizer.fit([Example(0, "Who built it, and where?", PROSE)])
    passage = featurizer.encode(PROSE)
    assert featurizer.encode_question(typed, passage).ids.tobytes() == featurizer.encode(meant).ids.tobytes()
    for kept in ("Was it built in 1988?", "Is it HOLN?", "Who is Whe?"):
        assert featurizer.encode_question(kept, passage).ids.tobytes() == featurizer.encode(kept).ids.tobytes()
