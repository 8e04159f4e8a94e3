"""Gzipped JSON Lines in date= folders to each day's top pages, as Parquet by date.

python examples/nightly_logs.py examples/data/logs examples/data/customers.csv nightly
"""

import sys

import polars as pl

import raymr


def nightly(logs, customers, folder):
    events = (
        raymr.read_table(logs, max_bad_lines=100, bad_lines=f"{folder}/bad-lines.tsv")
        .filter(pl.col("agent") != "bot")
        .distinct("id")
        .checkpoint(f"{folder}/events")  # a rerun on the same logs starts here
    )
    pages = (
        events.join(raymr.read_table(customers), left_on="user", right_on="id", how="left")
        .group_by("date", "country", "page")
        .agg(views=pl.len(), spent=pl.col("amount").sum())
    )
    top = pages.group_by("date", "country").top(10, key="views")
    return top.write(f"{folder}/top", format="parquet", partition_by="date", overwrite=True)


if __name__ == "__main__":
    print(nightly(*sys.argv[1:]))
