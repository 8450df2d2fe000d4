"""SQuAD's dev articles as PDF, DOCX and HTML, made by LibreOffice, beside the same articles as plain text."""

import argparse
import html
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import mc_plugins
from benchmarks.documents import labelled
from benchmarks.harness import DEV, record
from benchmarks.samples import dev_paragraphs
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.data.text.normal_form import normalize
from mc_plugins.documents import read_file

Articles = Mapping[str, Sequence[str]]

FORMATS = ("txt", "pdf", "docx", "html")
_FILTERS = {"pdf": "pdf", "docx": "docx:MS Word 2007 XML", "html": "html:HTML (StarWriter)"}
# A flat OpenDocument file with what a report has: a title, a running header and numbered pages.
_SOURCE = """<?xml version="1.0" encoding="UTF-8"?>
<office:document xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0"
 xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0"
 office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles>
 <style:style style:name="Body" style:family="paragraph">
  <style:paragraph-properties fo:margin-bottom="0.25cm" fo:text-align="{alignment}"/>
 </style:style>
 <style:style style:name="Heading_20_1" style:display-name="Heading 1" style:family="paragraph">
  <style:text-properties fo:font-size="18pt" fo:font-weight="bold"/>
 </style:style>
</office:styles>
<office:automatic-styles><style:page-layout style:name="A4">
 <style:page-layout-properties fo:page-width="21cm" fo:page-height="29.7cm" fo:margin="2cm"/>
 <style:header-style><style:header-footer-properties fo:margin-bottom="0.5cm"/></style:header-style>
 <style:footer-style><style:header-footer-properties fo:margin-top="0.5cm"/></style:footer-style>
</style:page-layout></office:automatic-styles>
<office:master-styles><style:master-page style:name="Standard" style:page-layout-name="A4">
 <style:header><text:p>From Wikipedia</text:p></style:header>
 <style:footer><text:p>Page <text:page-number>1</text:page-number></text:p></style:footer>
</style:master-page></office:master-styles>
<office:body><office:text>
<text:h text:style-name="Heading_20_1" text:outline-level="1">{title}</text:h>
{paragraphs}
</office:text></office:body></office:document>
"""


def dev_articles(step: int = 1) -> dict[str, list[str]]:
    """The paragraphs of each article, by its title."""
    articles: dict[str, dict[str, None]] = {}
    for example in read_dataset(DEV).examples:
        articles.setdefault(str(example.title), {})[example.context] = None
    return {title: list(paragraphs) for title, paragraphs in list(articles.items())[::step]}


def path_of(folder: Path, title: str, suffix: str) -> Path:
    return folder / suffix / f"{title}.{suffix}"


def make_documents(articles: Articles, folder: Path) -> None:
    """Writes `folder/FORMAT/TITLE.FORMAT` for each format. Every other article is justified. Needs `soffice`."""
    (folder / "txt").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        sources = []
        for index, (title, paragraphs) in enumerate(articles.items()):
            heading = title.replace("_", " ")
            path_of(folder, title, "txt").write_text("\n\n".join([heading, *paragraphs]) + "\n", encoding="utf-8")
            body = "\n".join(f'<text:p text:style-name="Body">{html.escape(text)}</text:p>' for text in paragraphs)
            alignment = "justify" if index % 2 else "start"
            sources.append(Path(scratch, f"{title}.fodt"))
            source = _SOURCE.format(title=html.escape(heading), paragraphs=body, alignment=alignment)
            sources[-1].write_text(source, encoding="utf-8")
        office = ["soffice", f"-env:UserInstallation={Path(scratch, 'profile').as_uri()}", "--headless"]
        for suffix, name in _FILTERS.items():
            command = [*office, "--convert-to", name, "--outdir", str(folder / suffix), *map(str, sources)]
            subprocess.run(command, check=True, capture_output=True)


def recovered(articles: Articles, folder: Path, suffix: str) -> dict[str, float]:
    """The shares of paragraphs that come back word for word, and of passages that are those of the plain text."""
    paragraphs_found, passages_found, words, seconds = [], [], 0, 0.0
    for title, paragraphs in articles.items():
        began = time.process_time()
        passages = read_file(path_of(folder, title, suffix))
        seconds += time.process_time() - began
        texts = [_words_of(passage.text) for passage in passages]
        whole = f" {' '.join(texts)} "
        paragraphs_found += [f" {_words_of(paragraph)} " in whole for paragraph in paragraphs]
        passages_found += [_words_of(passage.text) in texts for passage in read_file(path_of(folder, title, "txt"))]
        words += len(whole.split())
    return {
        "paragraphs_word_for_word": sum(paragraphs_found) / len(paragraphs_found),
        "same_passages": sum(passages_found) / len(passages_found),
        "words_per_second": words / seconds,
    }


def answered(folder: Path, suffix: str) -> dict[str, float]:
    """What `builtin` scores on an index of the files of one format."""
    with tempfile.TemporaryDirectory() as scratch:
        mc_plugins.index(folder / suffix, index := Path(scratch, "index"))
        scores = mc_plugins.evaluate("builtin", labelled(dev_paragraphs(step=10)), index=index)
    return {key: scores[key] for key in ("exact_match", "f1", "total")}


def _words_of(text: str) -> str:
    return " ".join(normalize(text).text.split())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the documents here")
    arguments = parser.parse_args()
    articles = dev_articles()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        make_documents(articles, folder)
        figures = {suffix: recovered(articles, folder, suffix) | answered(folder, suffix) for suffix in FORMATS}
        record("document_formats", figures)


if __name__ == "__main__":
    main()
