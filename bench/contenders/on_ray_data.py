import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import ray.data
from pyarrow import csv
from ray.data.aggregate import Count, Mean, Sum

from bench.contenders import DB_JOINS, K
from bench.queries import QUERIES
from raymr.engine.ray import cluster

PARTITIONS = 4 * (os.cpu_count() or 1)
# For each of db-benchmark's groups: the keys, the other columns, and Ray Data's own aggregations.
DB_GROUPS = {
    "db-group-1": ("id1", "v1", [Sum("v1")]),
    "db-group-2": ("id1 id2", "v1", [Sum("v1")]),
    "db-group-3": ("id3", "v1 v3", [Sum("v1"), Mean("v3")]),
    "db-group-4": ("id4", "v1 v2 v3", [Mean("v1"), Mean("v2"), Mean("v3")]),
    "db-group-5": ("id6", "v1 v2 v3", [Sum("v1"), Sum("v2"), Sum("v3")]),
    "db-group-6": ("id4 id5", "v3", []),
    "db-group-7": ("id3", "v1 v2", []),
    "db-group-8": ("id6", "v3", []),
    "db-group-9": ("id2 id4", "v1 v2", []),
    "db-group-10": ("id1 id2 id3 id4 id5 id6", "v3", [Sum("v3"), Count()]),
}


@contextmanager
def session() -> Iterator[None]:
    cluster.start_local(os.cpu_count())
    ray.data.DataContext.get_current().enable_progress_bars = False
    try:
        yield
    finally:
        cluster.stop()


def topk(path: str, output: str) -> None:
    def count(keys: pa.Table) -> pa.Table:
        return keys.group_by("key").aggregate([([], "count_all")]).rename_columns(["key", "n"])

    def best(counts: pa.Table) -> pa.Table:
        order = [("sum(n)", "descending"), ("key", "ascending")]
        return counts.take(pc.select_k_unstable(counts, K, order))

    candidates = (
        ray.data.read_csv(path, read_options=csv.ReadOptions(column_names=["key"]))
        .map_batches(count, batch_format="pyarrow", batch_size=None)
        .groupby("key", num_partitions=PARTITIONS)
        .sum("n")
        .map_batches(best, batch_format="pyarrow", batch_size=None)
    )
    rows = best(pa.Table.from_pylist(candidates.take_all())).to_pylist()
    Path(output).write_text("".join(f"{row['key']}\t{row['sum(n)']}\n" for row in rows))


def group(events: str, output: str) -> None:
    rows = ray.data.read_parquet(events).select_columns(["user", "amount"])
    totals = rows.groupby("user", num_partitions=PARTITIONS).aggregate(Sum("amount"), Count())
    totals.write_parquet(output)


def join(events: str, users: str, output: str) -> None:
    left, right = ray.data.read_parquet(events), ray.data.read_parquet(users)
    left.join(right, "inner", num_partitions=PARTITIONS, on=("user",)).write_parquet(output)


def sort(path: str, output: str) -> None:
    _write_lines(_read_lines(path).sort("line"), output)


def distinct(path: str, output: str) -> None:
    def unique(lines: pa.Table) -> pa.Table:
        return pa.table({"line": lines["line"].unique()})

    fewer = _read_lines(path).map_batches(unique, batch_format="pyarrow", batch_size=None)
    _write_lines(
        fewer.groupby("line", num_partitions=PARTITIONS).count().select_columns(["line"]), output
    )


def run_query(name: str, folder: str, output: str) -> None:
    if name in DB_JOINS:
        other, key, how = DB_JOINS[name]
        left, right = (ray.data.read_parquet(f"{folder}/{t}.parquet") for t in ("left", other))
        kind = "left_outer" if how == "left" else how
        rows = left.join(right, kind, num_partitions=PARTITIONS, on=(key,), right_suffix="_right")
    else:
        rows = _db_group(name, ray.data.read_parquet(f"{folder}/facts.parquet"))
    rows.write_parquet(output)


def _db_group(name: str, facts: ray.data.Dataset) -> ray.data.Dataset:
    """Where Ray Data lacks an aggregation, it shuffles the rows and Polars gets each partition."""

    def with_polars(partition: pa.Table) -> pa.Table:
        return QUERIES[name](lambda _: pl.DataFrame(partition)).rows.to_arrow()

    keys, values, aggregations = DB_GROUPS[name]
    rows = facts.select_columns([*keys.split(), *values.split()])
    if aggregations:
        return rows.groupby(keys.split(), num_partitions=PARTITIONS).aggregate(*aggregations)
    partitions = rows.repartition(PARTITIONS, keys=keys.split())
    return partitions.map_batches(with_polars, batch_format="pyarrow", batch_size=None)


def _read_lines(path: str) -> ray.data.Dataset:
    return ray.data.read_csv(path, read_options=csv.ReadOptions(column_names=["line"]))


def _write_lines(lines: ray.data.Dataset, output: str) -> None:
    def options() -> dict[str, csv.WriteOptions]:
        return {"write_options": csv.WriteOptions(include_header=False, quoting_style="none")}

    lines.write_csv(output, arrow_csv_args_fn=options)
