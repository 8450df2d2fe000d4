"""The docs' tables on asking documents."""

from benchmarks.evidence.stored import Cells, benchmark, em_f1
from mc_plugins.types import Json


def documents_speed() -> Cells:
    measured = benchmark("documents_speed")
    sizes = measured["once"], measured["ten_times"]

    def usage(run: Json) -> str:
        return f"{run['seconds']:.1f} s, {run['megabytes']:,.0f} MB"

    return [
        ["Task", "490 articles", "Ten copies of them"],
        ["`index`", *(usage(each["index"]) for each in sizes)],
        ["For scale: `bm25s` alone, in memory and warm", f"{measured['bm25s']:.1f} s", ""],
        ["The index on disk", *(f"{each['index_megabytes']:,.0f} MB" for each in sizes)],
        ["`index` again, with nothing changed", *(usage(each["update"]) for each in sizes)],
        ["`ask` on the index", *(usage(each["ask"]) for each in sizes)],
        ["For scale: `ask` on one page", usage(measured["ask_page"]), ""],
        ["`ask` on the folder, without an index", usage(measured["ask_folder"]), ""],
        ["Many questions on the index", *(f"{each['questions_per_second']:.0f} a second" for each in sizes)],
        ["`extract`", f"{measured['fields_per_second']:.0f} fields a second", ""],
    ]


def documents_accuracy() -> Cells:
    measured = benchmark("documents_accuracy")
    rows = [[f"`{name}`", f"{measured[name]['total']:,}", em_f1(measured[name])] for name in ("builtin", "careful")]
    return [["Model", "Questions", "EM / F1"], *rows]


def document_formats() -> Cells:
    measured = benchmark("document_formats")
    rows = [["Format", "Paragraphs that come back word for word", "EM / F1 of `builtin`"]]
    for suffix, name in {"txt": "Plain text", "pdf": "PDF", "docx": "Word", "html": "HTML"}.items():
        rows.append([name, f"{measured[suffix]['paragraphs_word_for_word']:.1%}", em_f1(measured[suffix])])
    return rows


TABLES = {table.__name__: table for table in (documents_speed, documents_accuracy, document_formats)}
