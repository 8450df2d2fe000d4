"""mcrun ask"""

import re
import sys
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import printable
from mc_plugins.config.jsonnet import from_system
from mc_plugins.data.text.sentences import SENTENCE_END
from mc_plugins.data.text.tokenizers import is_blank
from mc_plugins.errors import DataError
from mc_plugins.inference.predictor import check_top_k
from mc_plugins.sources.limits import TOP_K
from mc_plugins.sources.text_files import read_text

_LINE_END = re.compile(r"\r\n?|\n")
_SURROUNDINGS = 200


def ask(
    model: options.ModelName,
    question: Annotated[str, typer.Argument(callback=from_system)],
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Text files, or - for standard input.")],
    top_k: Annotated[int, typer.Option(min=1, help="How many answers to show.")] = 3,
    max_span_tokens: options.MaxSpanTokens = None,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    retrieve: options.Retrieve = None,
    device: options.Device = None,
    precision: options.Precision = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Ask text files a question, and see the best answers in their sentences."""
    check_top_k(top_k)
    texts = [read_text(file, encoding) for file in files]
    if all(map(is_blank, texts)):
        raise DataError(f"there is no text in {', '.join(files)}")
    flags = {"decoding.max_span_tokens": max_span_tokens, "decoding.retrieve": retrieve}
    answerer = api.load(
        model,
        skimmer=skimmer,
        always_answer=always_answer,
        overrides=options.merged(None, flags),
        device=device,
        precision=precision,
        backend=backend,
    )
    spans = answerer.answers(question, texts, min(top_k + 1, TOP_K.value))  # An abstention may lead them.
    for span in spans[: top_k + (spans[0].start is None)]:
        if span.start is None or span.end is None or span.passage is None:
            print(f"No answer (score {span.score:.2f}). The closest spans:")
            continue
        text = texts[span.passage]
        line = len(_LINE_END.findall(text, 0, span.start)) + 1
        print(_one_line(f"{from_system(files[span.passage])}:{line}: {span.answer}") + f"  (score {span.score:.2f})")
        print("    " + _in_sentence(text, span.start, span.end))


def _in_sentence(text: str, start: int, end: int) -> str:
    low, high = max(0, start - _SURROUNDINGS), min(len(text), end + _SURROUNDINGS)
    opening = [match.end() for match in SENTENCE_END.finditer(text, low, start + 1) if match.end() <= start]
    closing = SENTENCE_END.search(text, end, high)
    before = text[opening[-1] if opening else low : start]
    after = text[end : closing.end() if closing else high]
    if not opening and low > 0:
        before = "..." + before
    if not closing and high < len(text):
        after += "..."
    answer = _one_line(text[start:end])
    marked = typer.style(answer, bold=True, reverse=True) if sys.stdout.isatty() else f"[[{answer}]]"
    return (_one_line(before) + marked + _one_line(after)).strip()


def _one_line(text: str) -> str:
    return re.sub(r"\s+", " ", printable(text))
