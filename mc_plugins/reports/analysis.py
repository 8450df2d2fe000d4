"""Where a model is right and where it is wrong."""

import bisect
import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from mc_plugins.inference.evaluation import Evaluation
from mc_plugins.scoring.metrics import Scores, averages
from mc_plugins.types import Example, Json, Span

_QUESTION_WORDS = ("what", "which", "who", "when", "where", "how", "why")
_QUESTION_WORD = re.compile(r"\b(what|which|who(?=m\b|se\b|\b)|when|where|how|why)(?:m|se)?\b", re.IGNORECASE)
_SURROUNDINGS = 120


def breakdown(evaluation: Evaluation) -> dict[str, dict[str, Json]]:
    """The scores of each group of questions, for three ways of grouping them."""
    groupings: dict[str, Callable[[Example], tuple[int, str]]] = {
        "question word": _question_word,
        "words in the answer": lambda example: _range_of(
            len(example.answers[0].text.split()) if example.answers else 0, (0, 1, 2, 3, 4, 6, 11)
        ),
        "words in the passage": lambda example: _range_of(len(example.context.split()), (0, 75, 100, 150, 200, 300)),
    }
    scores, result = evaluation.scores(), {}
    for name, group_of in groupings.items():
        groups: dict[tuple[int, str], list[Scores]] = defaultdict(list)
        for example, score in zip(evaluation.examples, scores, strict=True):
            groups[group_of(example)].append(score)
        result[name] = {label: averages(members) for (_, label), members in sorted(groups.items())}
    return result


def _question_word(example: Example) -> tuple[int, str]:
    match = _QUESTION_WORD.search(example.question)
    word = match[1].lower() if match else "other"
    return (_QUESTION_WORDS.index(word), word) if word in _QUESTION_WORDS else (len(_QUESTION_WORDS), "other")


def _range_of(value: int, edges: Sequence[int]) -> tuple[int, str]:
    index = bisect.bisect_right(edges, value) - 1
    if index == len(edges) - 1:
        return index, f"{edges[index]}+"
    low, high = edges[index], edges[index + 1] - 1
    return index, str(low) if low == high else f"{low}-{high}"


def confident_mistakes(evaluation: Evaluation, count: int) -> list[Json]:
    """The surest answers that share no word with any gold answer."""
    rows = zip(evaluation.examples, evaluation.predictions, evaluation.scores(), strict=True)
    wrong = [
        (example, prediction.best) for example, prediction, score in rows if not score.f1 and not score.exact_match
    ]
    return [_mistake(*pair) for pair in sorted(wrong, key=lambda pair: -pair[1].score)[:count]]


def _mistake(example: Example, span: Span) -> Json:
    gold = next((answer for answer in example.answers or () if answer.start is not None), None)
    return {
        "question": example.question,
        "score": span.score,
        "predicted": _in_context(example.context, span.start, span.answer),
        "gold": _in_context(example.context, gold.start, gold.text) if gold else None,
        "gold_texts": list(dict.fromkeys(answer.text for answer in example.answers or ())),
    }


def _in_context(context: str, start: int | None, text: str) -> tuple[str, str, str] | None:
    if start is None:
        return None
    end = start + len(text)
    low, high = max(0, start - _SURROUNDINGS), end + _SURROUNDINGS
    before, after = context[low:start], context[end:high]
    return "…" + before if low > 0 else before, text, after + "…" if high < len(context) else after
