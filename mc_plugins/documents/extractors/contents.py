"""Leaving out a table of contents. It has the words of many questions and the answer to none."""

import re

from mc_plugins.documents.extractors.base import Block

_TITLE = re.compile(r"(table of )?contents", re.IGNORECASE)
_PAGE_NUMBER = re.compile(r"\s(\d{1,4})\Z")
_LONGEST_ENTRY, _LONGEST_ENDING = 300, 5
_FEWEST_ENTRIES = 8
# A long entry is wrapped, and front matter has Roman page numbers.
_MOST_BLOCKS_BETWEEN_ENTRIES = 3


def without_contents(blocks: list[Block], pages: int) -> list[Block]:
    titles = [index for index, block in enumerate(blocks) if _TITLE.fullmatch(block.text)]
    listed = {index for title in titles for index in range(title + 1, _last_entry(blocks, title, pages) + 1)}
    return [block for index, block in enumerate(blocks) if index not in listed]


def _last_entry(blocks: list[Block], title: int, pages: int) -> int:
    """Entries end in page numbers that never fall, as a packing list's quantities would. Without any, the title."""
    numbers = [0]
    last = title
    for index in range(title + 1, len(blocks)):
        text = blocks[index].text
        if index - last > _MOST_BLOCKS_BETWEEN_ENTRIES + 1 or len(text) > _LONGEST_ENTRY:
            break
        ending = _PAGE_NUMBER.search(text[-_LONGEST_ENDING:])
        if ending and numbers[-1] <= int(ending[1]) <= pages:
            last = index
            numbers.append(int(ending[1]))
    return last if len(numbers) > _FEWEST_ENTRIES and len(set(numbers)) > _FEWEST_ENTRIES / 2 else title
