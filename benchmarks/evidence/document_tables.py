"""The docs' tables on asking documents."""

from benchmarks.evidence.stored import Cells, benchmark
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


TABLES = {table.__name__: table for table in (documents_speed,)}
