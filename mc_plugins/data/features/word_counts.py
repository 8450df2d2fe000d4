"""Counting the words of training data, without those that are too rare to be safe in a model."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from mc_plugins.data.text.kinship import groups_of, near_duplicates
from mc_plugins.data.text.normal_form import folded
from mc_plugins.types import Example

# A quoted or lightly edited copy is no other passage. But many copies are a template, whose own words are no secret.
_NEARLY_ALL = 0.7
_COPIES_AS_ONE = 20


class WordCounts(NamedTuple):
    """`words` and `characters` count a passage once for each of its questions. Only `all_words` has the rare ones."""

    words: dict[str, int]
    characters: dict[str, int]
    passages_with_word: dict[str, int]
    passages: int
    all_words: Collection[str]


def count_words(examples: Sequence[Example], words_of: Callable[[str], list[str]], min_passages: int) -> WordCounts:
    """Words such as `what` are common enough if that many questions have them, each on another passage."""
    uses = Counter(text for example in examples for text in (example.question, example.context))
    counts: Counter[str] = Counter()
    lowered: dict[str, tuple[str, ...]] = {}
    for text, times in uses.items():
        words = Counter(words_of(text))
        counts.update({word: count * times for word, count in words.items()})
        lowered[text] = tuple({word.lower() for word in words})
    characters: Counter[str] = Counter()
    for word, count in counts.items():
        for character in word:
            characters[character] += count

    keys = {text: folded(text) for text in dict.fromkeys(example.context for example in examples)}
    passages = {key: text for text, key in keys.items()}.values()
    with_word = Counter(word for text in passages for word in lowered[text])
    with_character = Counter(character for text in passages for character in set(text.lower()))
    originals = groups_of(near_duplicates(list(passages), _NEARLY_ALL)) if min_passages > 1 and passages else {}
    original_of = {keys[text]: originals.get(text, text) for text in passages}
    spread = _spread((original_of[keys[text]], lowered[text]) for text in passages)
    common_words = {word for word, count in spread.items() if count >= min_passages}
    common_characters = {character for character, count in with_character.items() if count >= min_passages}
    asked = [(each.question.lower(), original_of[keys[each.context]], lowered[each.question]) for each in examples]
    common_words |= _widely_asked(asked, common_words, min_passages)
    common_characters.update(*common_words)
    return WordCounts(
        {word: count for word, count in counts.items() if word.lower() in common_words},
        {sign: count for sign, count in characters.items() if common_characters.issuperset(sign.lower())},
        {word: count for word, count in with_word.items() if word in common_words},
        len(passages),
        counts.keys(),
    )


def _spread(passages: Iterable[tuple[str, Iterable[str]]]) -> Counter[str]:
    """In how many distinct passages each word is, given each passage's original and words."""
    copies = defaultdict(list)
    for original, words in passages:
        copies[original].append(words)
    spread: Counter[str] = Counter()
    for alike in copies.values():
        if len(alike) == 1:
            spread.update(alike[0])
        else:
            counts = Counter(word for words in alike for word in words)
            spread.update({word: math.ceil(count / _COPIES_AS_ONE) for word, count in counts.items()})
    return spread


def _widely_asked(asked: Iterable[tuple[str, str, Iterable[str]]], known: Collection[str], least: int) -> set[str]:
    """The other words that are in at least that many distinct questions, on that many distinct passages."""
    questions: dict[str, set[str]] = defaultdict(set)
    passages: dict[str, set[str]] = defaultdict(set)
    for question, passage, words in asked:
        for word in words:
            if word not in known:
                questions[word].add(question)
                passages[word].add(passage)
    return {word for word in questions if min(len(questions[word]), len(passages[word])) >= least}
