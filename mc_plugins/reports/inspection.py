"""What a data file looks like to a tokenizer."""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from mc_plugins.data import Tokenizer
from mc_plugins.data.features.featurizer import covering_tokens
from mc_plugins.data.features.vectors import VectorFile
from mc_plugins.data.features.vocabulary import Vocabulary
from mc_plugins.data.readers.labelled import Dataset
from mc_plugins.scoring.metrics import averages, score_answers
from mc_plugins.types import Array, Example, Json

_BINS = 12
_BAR_WIDTH = 40


def inspect_dataset(
    dataset: Dataset, tokenizer: Tokenizer, limits: Mapping[str, int], vectors: VectorFile | None, by_character: bool
) -> Json:
    """Lengths are in tokens and counted once for each question; `limits` has one for each kind of length."""
    examples = dataset.examples
    counts: Counter[str] = Counter()

    @functools.cache
    def tokenize(text: str) -> Array:
        spans = tokenizer.spans(text)
        counts.update(text[start:end] for start, end in spans)
        return np.array(spans, np.int32).reshape(-1, 2)

    lengths: dict[str, list[int]] = {"passage": [], "question": [], "answer": []}
    answerable: list[Example] = []
    best_spans: list[str | None] = []
    for example in examples:
        offsets = tokenize(example.context)
        lengths["passage"].append(len(offsets))
        lengths["question"].append(len(tokenize(example.question)))
        if example.answers:
            spans = [span for answer in example.answers if (span := covering_tokens(offsets, answer))]
            texts = [example.context[offsets[first, 0] : offsets[last, 1]] for first, last in spans]
            lengths["answer"] += [last - first + 1 for first, last in spans[:1]]
            scored = zip(score_answers([example] * len(texts), texts, by_character), texts, strict=True)
            best_spans.append(
                max(scored, key=lambda pair: (_is_gold(example, pair[1]), pair[0]), default=(None, None))[1]
            )
            answerable.append(example)

    too_long = {kind: np.array(values) > limits[kind] for kind, values in lengths.items()}
    findings: Json = {
        "questions": len(examples),
        "passages": len({example.context for example in examples}),
        "unanswerable": sum(example.answers == () for example in examples),
        "moved_offsets": dataset.moved,
        "answers_not_in_passage": len(dataset.lost),
        "dropped_by_limits": int((too_long["passage"] | too_long["question"]).sum()),
        "lengths": {
            kind: _distribution(values) | {"limit": limits[kind], "over_limit": int(too_long[kind].sum())}
            for kind, values in lengths.items()
            if values
        },
    }
    if answerable:
        exact = sum(map(_is_gold, answerable, best_spans))
        ceiling = averages(score_answers(answerable, best_spans, by_character))
        findings["best_possible"] = ceiling | {"expressed_exactly": 100 * exact / len(answerable)}
    if vectors:
        findings["vector_coverage"] = _coverage(vectors, counts)
    return findings


def _is_gold(example: Example, text: str | None) -> bool:
    return any(text == answer.text.strip() for answer in example.answers or ())


def _distribution(values: Sequence[int]) -> Json:
    """The bins reach the 99th percentile, and the last takes all that is longer."""
    median, high = np.percentile(values, [50, 99], method="nearest").tolist()
    width = math.ceil((high + 1) / _BINS)
    counts = np.bincount(np.minimum(np.array(values) // width, _BINS)).tolist()
    return {"median": median, "percentile_99": high, "max": max(values), "bin_width": width, "counts": counts}


def _coverage(vectors: VectorFile, counts: Counter[str]) -> Json:
    vocabulary = Vocabulary()
    vocabulary.set_vectors(vectors.read()[0])
    missing = Counter({word: count for word, count in counts.items() if not vocabulary.vector_id(word)})
    return {
        "tokens": 100 - 100 * missing.total() / max(counts.total(), 1),
        "words": 100 - 100 * len(missing) / max(len(counts), 1),
        "commonest_missing": [word[:30] for word, _ in missing.most_common(10)],
    }


def as_text(findings: Json) -> str:
    lines = [
        "{questions:,} questions on {passages:,} passages; {unanswerable:,} unanswerable".format_map(findings),
        "{moved_offsets:,} offsets moved; {answers_not_in_passage:,} answers not in their passage".format_map(findings),
    ]
    for kind, shape in findings["lengths"].items():
        summary = "median {median:,}, 99% within {percentile_99:,}, longest {max:,}; {over_limit:,} over {limit:,}"
        lines += ["", f"Tokens in the {kind}: {summary.format_map(shape)}"]
        for index, count in enumerate(shape["counts"]):
            low, high = index * shape["bin_width"], (index + 1) * shape["bin_width"] - 1
            label = f"{low}+" if index == _BINS else f"{low}" if low == high else f"{low}-{high}"
            lines.append(f"{label:>13} {count:>8,} {'#' * round(_BAR_WIDTH * count / max(shape['counts']))}".rstrip())
    dropped = findings["dropped_by_limits"]
    lines += [
        "",
        f"The passage and question limits would drop {dropped:,} questions ({dropped / findings['questions']:.2%})",
    ]
    if "best_possible" in findings:
        ceiling = "{exact_match:.2f} EM and {f1:.2f} F1; its tokens express {expressed_exactly:.2f}% of answers exactly"
        lines.append(f"The tokenizer allows at most {ceiling.format_map(findings['best_possible'])}")
    if coverage := findings.get("vector_coverage"):
        lines.append("The vectors cover {tokens:.1f}% of tokens and {words:.1f}% of words".format_map(coverage))
        lines.append(f"Commonest without a vector: {' '.join(coverage['commonest_missing'])}")
    return "\n".join(lines)
