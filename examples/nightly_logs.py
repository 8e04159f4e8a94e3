"""One day's gzipped JSON Lines to its top pages, in a Parquet table that is kept up by date.

python examples/nightly_logs.py examples/data/logs examples/data/customers.csv nightly 2026-01-30
"""

import datetime as dt
import sys

import polars as pl

import raymr


def nightly(logs, customers, folder, day, kept_days=90):
    """To run a day again replaces its rows, and leaves the other days alone."""
    events = (
        raymr.read_table(logs, max_bad_lines=100, bad_lines=f"{folder}/bad-lines-{day}.tsv")
        .filter(pl.col("date") == day, pl.col("agent") != "bot")  # only that day's folder is read
        .distinct("id")
    )
    pages = (
        events.join(raymr.read_table(customers), left_on="user", right_on="id", how="left")
        .group_by("date", "country", "page")
        .agg(views=pl.len(), spent=pl.col("amount").cast(pl.Float64).sum())
    )
    top = pages.group_by("date", "country").top(10, key="views")
    table = f"{folder}/top"
    stats = top.write(table, format="parquet", partition_by="date", mode="replace_partitions")
    too_old = dt.date.fromisoformat(day) - dt.timedelta(kept_days)
    raymr.drop_partitions(table, pl.col("date") <= too_old.isoformat())
    return stats


if __name__ == "__main__":
    print(nightly(*sys.argv[1:]))
