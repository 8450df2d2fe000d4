"""Answers every row of a partitioned Parquet table on a Dask cluster, and writes the table with its answers.

The table needs the columns `question` and `context`. Each worker needs mc_plugins.
"""

import argparse

import dask.dataframe as dd
import pandas as pd
from distributed import Client

import mc_plugins

ADDED = {"predicted_answer": "string", "start": "Int64", "end": "Int64", "score": "float64", "error": "string"}


def with_answers(part: pd.DataFrame, reader: mc_plugins.Answerer) -> pd.DataFrame:
    """A bad row gets an `error`, and costs the others nothing."""
    results = [
        (each.best.answer, each.best.start, each.best.end, each.best.score, each.error)
        for each in reader.stream(part, skip_errors=True)
    ]
    return pd.concat([part, pd.DataFrame(results, index=part.index, columns=list(ADDED)).astype(ADDED)], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--scheduler", help="its address; default: start a cluster on this machine")
    arguments = parser.parse_args()
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with Client(arguments.scheduler) if arguments.scheduler else Client(**local):
        reader = mc_plugins.load(arguments.model)  # Each worker loads its copy once.
        table = dd.read_parquet(arguments.input)
        columns = with_answers(table.head(0), reader)
        table.map_partitions(with_answers, reader, meta=columns).to_parquet(arguments.output)


if __name__ == "__main__":
    main()
