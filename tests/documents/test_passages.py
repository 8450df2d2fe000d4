import random
import re
import textwrap
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mc_plugins.documents import read_passages, text_passages
from mc_plugins.documents.passages import MOST_WORDS


def prose(words, name="tide"):
    """Sentences of ten words, no two of which are alike."""
    return " ".join(f"The {name} number {index} rose over the old stone quay." for index in range(words // 10))


def texts(text):
    return [passage.text for passage in text_passages(text)]


def test_a_long_paragraph_is_a_passage_with_the_heading_above_it():
    first, second, third = prose(60, "a"), prose(300, "b"), prose(70, "c")
    passages = text_passages(f"Tides\n=====\n\n{first}\n\n{second}\n\n## Fees\n\n{third}\n")
    assert [passage.text for passage in passages] == [f"Tides\n=====\n\n{first}", second, f"## Fees\n\n{third}"]
    assert [passage.heading for passage in passages] == ["Tides", "Tides", "Fees"]


def test_paragraphs_without_blank_lines_between_them_are_told_apart():
    assert texts(f"{prose(80, 'a')}\nFees\n{prose(80, 'b')}") == [prose(80, "a"), f"Fees\n{prose(80, 'b')}"]


def test_a_short_paragraph_joins_the_one_it_follows_or_leads_into():
    first, second = prose(80, "a"), prose(80, "b")
    assert texts(f"{first}\n\nSo it was.\n\n{second}") == [f"{first}\n\nSo it was.", second]
    lead = "The keeper of the light wrote of it in his log on the last day of the year, in these words:"
    assert texts(f"{first}\n\n{lead}\n\n{second}") == [first, f"{lead}\n\n{second}"]


def test_a_form_and_a_letter_each_stay_together():
    form = "\n\n".join(f"Part {part}\n\nName: Ada Brook\nBoat: Curlew\nBerth: north quay" for part in range(10))
    letter = f"Ada Brook\n12 Quay Road\n\n1 March 2026\n\nDear Tom,\n\n{prose(90)}\n\nYours,\nAda"
    assert (texts(form), texts(letter)) == ([form], [letter])


@pytest.mark.parametrize("width", [70, 100_000])
def test_a_very_long_paragraph_is_cut_between_sentences(width):
    pieces = texts(textwrap.fill(prose(1500), width))
    assert " ".join(pieces).split() == prose(1500).split()
    assert all(piece.endswith("quay.") and 100 <= len(piece.split()) <= MOST_WORDS for piece in pieces)


def test_a_log_is_cut_between_lines():
    log = [f"12:{index:04} boat {index} came in" for index in range(500)]
    pieces = texts("\n".join(log))
    assert len(pieces) > 8
    assert "\n".join(pieces).split("\n") == log


@pytest.mark.parametrize(
    ("name", "row", "start"),
    [("a.txt", "{}\t{}\n", ""), ("a.html", "<tr><td>{}<td>{}\n", "<table>")],
)
def test_a_table_that_is_cut_repeats_its_header(name, row, start):
    rows = [("Boat", "Fee"), *((f"boat {index}", f"${index}") for index in range(300))]
    passages = read_passages((start + "".join(row.format(*cells) for cells in rows)).encode(), name)
    assert len(passages) > 3
    found = []
    for passage in passages:
        header, *lines = passage.text.split("\n")
        assert (header, passage.number_at(0)) == ("Boat\tFee", 1)
        found += [(line, passage.number_at(passage.text.index(line))) for line in lines]
    assert found == [("\t".join(cells), number) for number, cells in enumerate(rows[1:], start=2)]


@given(st.integers(0, 10**6))
def test_plain_text_comes_back_exactly_with_its_line_numbers(seed):
    rng = random.Random(seed)
    gaps = [" ", ". ", "\n", "\n\n", "\n \n\n", "\n    ", ".\n", "\n- ", "\f"]
    weights = [rng.choice([5, 50, 500]), *(rng.choice([0, 0.1, 3]) for _ in gaps[1:])]
    text = "".join(f"{gap}W{index}x" for index, gap in enumerate(rng.choices(gaps, weights, k=rng.randrange(1, 1500))))
    line_of = {word: number for number, line in enumerate(text.split("\n"), 1) for word in re.findall(r"W\d+x", line)}
    found = {}
    for passage in text_passages(text):
        assert passage.text in text
        assert len(passage.text.split()) <= 1.5 * MOST_WORDS
        for word in re.finditer(r"W\d+x", passage.text):
            found[word[0]] = passage.number_at(word.start())
    assert list(found.items()) == list(line_of.items())


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
@pytest.mark.parametrize("unit", ["x", " ", "\n", "A\n\n", "潮", "a\tb\n", "<p>a", "<a ", "- a\n", ". "])
def test_odd_text_takes_time_in_proportion_and_gives_passages_of_bounded_length(name, unit):
    def seconds(count):
        began = time.process_time()
        passages = read_passages(f"Start {unit * count} end".encode(), name)
        assert all(len(passage.text) < 20 * MOST_WORDS for passage in passages)
        return time.process_time() - began

    assert seconds(8000) < 30 * seconds(1000) + 0.25
