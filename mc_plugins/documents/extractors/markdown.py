"""Markdown, with tables and with the HTML that it may hold."""

import contextlib
import functools
import re
from html.parser import HTMLParser
from typing import Any

from overrides import override

from mc_plugins.documents.extractors.base import Block, Extractor
from mc_plugins.documents.extractors.decoding import decoded
from mc_plugins.documents.extractors.markup import BlockWriter, preformatted
from mc_plugins.errors import import_extra

_FRONT_MATTER = re.compile(r"---\n([\w-]+:.*\n(?:.*\n){0,200}?)---(?:\n|$)")
# Placeholders such as <name> are no tags to their writer, and would be lost as such.
_INLINE_TAG = re.compile(
    r"<[!/?]|<[\w-]+\s+[\w-]+\s*=|<(?:a|abbr|b|big|br|center|cite|code|del|details|div|em|font|hr|i|img|ins|kbd|li|mark"
    r"|ol|p|pre|q|s|samp|script|small|span|strike|strong|style|sub|summary|sup|tt|u|ul|var|wbr)[\s/>]",
    re.IGNORECASE,
)


@Extractor.register("markdown")
class MarkdownExtractor(Extractor):
    """CommonMark, with tables. Front matter is kept as it is written."""

    suffixes = (".md", ".markdown")

    @override
    def blocks(self, data: bytes, name: str, encoding: str | None) -> list[Block]:
        text, front = decoded(data, name, encoding), []
        if matter := _FRONT_MATTER.match(text):
            front = [preformatted(matter[1], 2)]
            text = "\n" * matter[0].count("\n") + text[matter.end() :]
        writer, line = BlockWriter(), 1
        for token in _parser().parse(text):
            line = token.map[0] + 1 if token.map else line
            if token.type == "inline":
                _write_inline(writer, token.children, line)
            elif token.type == "html_block":
                writer.start("hr")
                _write_html(writer, token.content, line)
            elif token.type in ("fence", "code_block"):
                writer.start("pre")
                writer.write(token.content, line + 1 if token.type == "fence" else line)
                writer.end("pre")
            elif token.nesting < 0:
                writer.end(token.tag)
            else:
                writer.start(token.tag, token.attrs)
        return front + writer.finish()


@functools.cache
def _parser() -> Any:
    return import_extra("markdown_it", "documents").MarkdownIt("js-default", {"html": True})


def _write_inline(writer: BlockWriter, tokens: Any, line: int) -> None:
    """Line breaks stay, since they may part the lines of an address or a form."""
    for token in tokens:
        if token.type in ("softbreak", "hardbreak"):
            writer.separate("\n")
            line += 1
        elif token.type == "html_inline" and _INLINE_TAG.match(token.content):
            _write_html(writer, token.content, line)
        elif token.type != "image":
            writer.write(token.content, line)
        line += token.content.count("\n")


def _write_html(writer: BlockWriter, html: str, line: int) -> None:
    # The parser fails an assertion on a malformed declaration, which holds no text.
    with contextlib.suppress(AssertionError):
        _Fragment(writer, line).feed(html)


class _Fragment(HTMLParser):
    """Reads tags that Markdown may leave open until a later fragment, which a parser of whole pages would close."""

    def __init__(self, writer: BlockWriter, first_line: int) -> None:
        super().__init__()
        self._writer, self._first_line = writer, first_line

    @override
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._writer.start(tag, dict(attrs))

    @override
    def handle_endtag(self, tag: str) -> None:
        self._writer.end(tag)

    @override
    def handle_data(self, data: str) -> None:
        self._writer.write(data, self._first_line + self.getpos()[0] - 1)
