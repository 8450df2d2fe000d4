"""mcrun ask"""

import re
import sys
from typing import Annotated

import typer

from mc_plugins import api
from mc_plugins.cli import options
from mc_plugins.cli.output import printable
from mc_plugins.config.jsonnet import from_system
from mc_plugins.data.readers.fields import question_text
from mc_plugins.documents.asking import Finding
from mc_plugins.inference.predictor import check_top_k
from mc_plugins.sources.json_text import json_line


def ask(
    model: options.ModelName,
    question: Annotated[str, typer.Argument(callback=from_system)],
    paths: options.DocumentPaths,
    top_k: Annotated[int, typer.Option(min=1, help="How many answers to show at most.")] = 3,
    as_json: Annotated[bool, typer.Option("--json", help="Write a JSON line for each answer.")] = False,
    hidden: options.Hidden = False,
    max_span_tokens: options.MaxSpanTokens = None,
    skimmer: options.Skimmer = None,
    always_answer: options.AlwaysAnswer = False,
    retrieve: options.Retrieve = None,
    overrides: options.Overrides = None,
    device: options.Device = None,
    precision: options.Precision = None,
    backend: options.Backend = None,
    encoding: options.Encoding = None,
    include_package: options.IncludePackage = None,
) -> None:
    """Ask documents a question, and see the best answers in their sentences."""
    check_top_k(top_k)
    question_text({"question": question})
    documents = api.open_documents(paths, encoding=encoding, hidden=hidden)
    flags = {"decoding.max_span_tokens": max_span_tokens, "decoding.retrieve": retrieve}
    answerer = api.load(
        model,
        skimmer=skimmer,
        always_answer=always_answer,
        overrides=options.merged(overrides, flags),
        device=device,
        precision=precision,
        backend=backend,
    )
    findings = api.ask(answerer, question, documents, top_k=top_k)
    if as_json:
        print("".join(json_line(finding.as_json()) + "\n" for finding in findings), end="")
    elif shown := [finding for finding in findings if finding.found or always_answer]:
        print("\n".join(map(_described, shown)))
    elif findings:
        print("Not found: the text does not seem to say. The best guess is:")
        print(_described(findings[0]))
    else:
        print("Not found: the model can read no word of the question or the text.")


def _described(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}" if finding.page is None else f"{finding.file}, page {finding.page}"
    score = f"score {finding.score:.2f}" if finding.found else f"a guess, score {finding.score:.2f}"
    start, end = finding.sentence_start, finding.sentence_start + len(finding.answer)
    before, answer, after = map(_shown, (finding.sentence[:start], finding.answer, finding.sentence[end:]))
    marked = typer.style(answer, bold=True, reverse=True) if sys.stdout.isatty() else f"[[{answer}]]"
    heading = f"{_shown(place)}: {answer}  ({score})"
    return f"{heading}\n    {before}{marked}{after}"


def _shown(text: str) -> str:
    return re.sub(r"\s+", " ", printable(text))
