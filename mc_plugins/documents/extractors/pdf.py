"""PDFs. PDFium gives the words and their places, from which lines and paragraphs are rebuilt."""

import contextlib
import logging
import threading
from typing import Any

from overrides import override

from mc_plugins.documents.extractors.base import Block, Extractor
from mc_plugins.documents.extractors.contents import without_contents
from mc_plugins.documents.extractors.decoding import PDF_MAGIC
from mc_plugins.documents.extractors.page_lines import PrintedLine
from mc_plugins.documents.extractors.page_paragraphs import printed_blocks
from mc_plugins.documents.extractors.pdf_pages import read_page
from mc_plugins.errors import DataError, first_line, import_extra
from mc_plugins.sources.limits import DOCUMENT_PAGES, RECORD_SIZE

logger = logging.getLogger(__name__)

# PDFium must not be called from two threads at once, even for different files.
_ONE_AT_A_TIME = threading.Lock()
_BYTES_BEFORE_THE_MAGIC = 1024


@Extractor.register("pdf")
class PdfExtractor(Extractor):
    """The text of a PDF and its filled-in fields. Scans are not recognised. Needs the `documents` extra."""

    suffixes = (".pdf",)
    unit = "page"

    @override
    def blocks(self, data: bytes, name: str, encoding: str | None) -> list[Block]:
        if PDF_MAGIC not in data[:_BYTES_BEFORE_THE_MAGIC]:
            raise DataError(f"{name} is not a PDF, although its name ends in .pdf")
        pdfium = import_extra("pypdfium2", "documents")
        try:
            with _ONE_AT_A_TIME, contextlib.closing(pdfium.PdfDocument(data)) as document:
                pages = _pages_of(pdfium.raw, document, name)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
                raise DataError(f"{name} is encrypted; save a copy with no password") from error
            raise DataError(f"{name} is cut short or damaged ({first_line(error).rstrip('.')})") from error
        if blocks := without_contents(printed_blocks(pages), len(pages)):
            return blocks
        raise DataError(f"{name} has no text; if it is a scan, add text to it with an OCR program such as OCRmyPDF")


def _pages_of(raw: Any, document: Any, name: str) -> list[list[PrintedLine]]:
    DOCUMENT_PAGES.check(len(document), name)
    if document.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        document.init_forms(raw.FPDF_FORMFILLINFO(version=2))  # These settings give scripts no engine.
    pages, characters, pictures = [], 0, 0
    for index in range(len(document)):
        with contextlib.closing(document[index]) as page, contextlib.closing(page.get_textpage()) as text_page:
            characters += text_page.count_chars()
            RECORD_SIZE.check(characters, name)
            pages.append(read_page(raw, document, page, text_page, number=index + 1))
            if not pages[-1] and any(page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])):
                pictures += 1
    if pictures and any(pages):
        logger.warning("%s: no text was read from %d of %d pages, which may be scans", name, pictures, len(pages))
    return pages
