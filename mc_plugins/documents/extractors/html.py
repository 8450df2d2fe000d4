"""Web pages. lxml parses them, since it tells on which line an element starts."""

import codecs
import re
from typing import Any

from overrides import override

from mc_plugins.documents.extractors.base import Block, Extractor
from mc_plugins.documents.extractors.decoding import decoded
from mc_plugins.documents.extractors.markup import BlockWriter
from mc_plugins.errors import DataError, import_extra

_DECLARED_CHARSET = re.compile(rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.I)
_BYTES_THAT_DECLARE = 4096
# Browsers read these labels so.
_MEANT_CHARSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "utf-16": "utf-8"}
# Browsers show what follows these tags, but the parser would drop it.
_END_OF_PAGE = re.compile(r"</(?:body|html)>", re.IGNORECASE)


@Extractor.register("html")
class HtmlExtractor(Extractor):
    """Web pages, without their scripts, styles, menus and hidden elements. Needs the `documents` extra."""

    suffixes = (".html", ".htm", ".xhtml")

    @override
    def blocks(self, data: bytes, name: str, encoding: str | None) -> list[Block]:
        etree = import_extra("lxml.etree", "documents")
        text = _END_OF_PAGE.sub("", decoded(data, name, encoding or _declared_charset(data)))
        parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
        root = etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None
        for error in parser.error_log.filter_from_fatals():
            raise DataError(f"{name} cannot be read as HTML past line {error.line} ({error.message.strip()})")
        return [] if root is None else _blocks_of(etree.iterwalk(root, events=("start", "end", "comment", "pi")))


def _declared_charset(data: bytes) -> str | None:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    declared = _DECLARED_CHARSET.search(data, 0, _BYTES_THAT_DECLARE)
    if declared is None or data.startswith(codecs.BOM_UTF8):
        return None
    try:
        charset = codecs.lookup(declared[1].decode()).name
        "".encode(charset)
    except (LookupError, UnicodeError):
        return None
    return _MEANT_CHARSETS.get(charset, charset)


def _blocks_of(events: Any) -> list[Block]:
    writer, line = BlockWriter(), 1
    for event, element in events:
        if event == "start":
            # Lines are also counted in the text, because the parser's own count may stop at 65,535.
            line = max(line, element.sourceline or 0)
            writer.start(element.tag, element.attrib)
        elif event == "end":
            writer.end(element.tag)
        else:
            line += (element.text or "").count("\n")
        if text := (element.text if event == "start" else element.tail):
            writer.write(text, line)
            line += text.count("\n")
    return writer.finish()
