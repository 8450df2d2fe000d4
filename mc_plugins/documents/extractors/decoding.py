"""The bytes of a text format as text, or the reason why they are none."""

import codecs

from mc_plugins.errors import DataError
from mc_plugins.sources.limits import RECORD_SIZE
from mc_plugins.sources.text_files import ZIP_MAGIC, codec_of, wrong_encoding

PDF_MAGIC, OLD_OFFICE_MAGIC = b"%PDF-", b"\xd0\xcf\x11\xe0"
_OTHER_FORMATS = {
    PDF_MAGIC: "a PDF; it is read from a file whose name ends in .pdf",
    OLD_OFFICE_MAGIC: "an old or encrypted Office file, which is not read; save it as .docx or PDF, with no password",
    ZIP_MAGIC: "a zip or an Office file; of those, only a Word file whose name ends in .docx is read",
    b"{\\rtf": "an RTF file, which is not read; save it as .docx or PDF",
}
_BYTES_THAT_SHOW_A_BINARY = 8192
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def decoded(data: bytes, name: str, encoding: str | None) -> str:
    """The text, with `\\n` for the end of each line."""
    for magic, other_format in _OTHER_FORMATS.items():
        if data.startswith(magic):
            raise DataError(f"{name} is {other_format}")
    if not encoding and b"\0" in data[:_BYTES_THAT_SHOW_A_BINARY] and not data.startswith(_WIDE_MARKS):
        raise DataError(f"{name} is a binary file of an unknown format, or UTF-16 text that needs --encoding")
    try:
        text = data.decode(codec_of(encoding))
    except UnicodeError as error:
        advice = "save it as UTF-8, or name with --encoding the one that all of the text files have, such as cp1252"
        raise DataError(f"{name} is not {encoding or 'UTF-8'} text; {advice}") from error
    if "\0" in text[:_BYTES_THAT_SHOW_A_BINARY]:
        raise DataError(f"{name} is a binary file, or {wrong_encoding(encoding)}")
    RECORD_SIZE.check(len(text), name)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
