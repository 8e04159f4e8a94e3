from typing import Any

import polars as pl

from bench.contenders import K, holds_integers
from bench.queries import QUERIES

TSV: dict[str, Any] = {"separator": "\t", "include_header": False, "quote_style": "never"}


def _scan(path: str, schema: dict[str, Any], header: bool = False) -> pl.LazyFrame:
    return pl.scan_csv(path, separator="\t", has_header=header, quote_char=None, schema=schema)


def topk(path: str, output: str) -> None:
    keys = _scan(path, {"key": pl.Int64 if holds_integers(path) else pl.String})
    counts = keys.group_by("key").len()
    counts.sort("len", "key", descending=[True, False]).head(K).sink_csv(output, **TSV)


def friends(path: str, output: str) -> None:
    entries = (
        _scan(path, {"a": pl.Int32, "friend": pl.String})
        .with_columns(pl.col("friend").str.split(","))
        .explode("friend")
        .cast({"friend": pl.Int32})
    )
    shared = pl.col("friend").list.sort().cast(pl.List(pl.String)).list.join(",")
    pairs = entries.join(entries.rename({"a": "b"}), on="friend").filter(pl.col("a") < pl.col("b"))
    pairs.group_by("a", "b").agg("friend").with_columns(shared).sink_csv(output, **TSV)


def grandparents(path: str, output: str) -> None:
    rows = _scan(path, {"child": pl.String, "parent": pl.String}, header=True)
    paths = rows.join(rows, left_on="parent", right_on="child")
    paths.select("child", "parent_right").unique().sink_csv(output, **TSV)


def group(events: str, output: str) -> None:
    totals = pl.scan_parquet(events).group_by("user").agg(pl.col("amount").sum(), pl.len())
    totals.sink_parquet(output, compression="snappy", maintain_order=False)


def pages(events: str, output: str) -> None:
    rows = (pl.scan_csv if events.endswith(".csv") else pl.scan_ndjson)(events)
    totals = rows.group_by("page").agg(pl.col("amount").sum(), pl.len())
    totals.sink_parquet(output, compression="snappy", maintain_order=False)


def join(events: str, users: str, output: str) -> None:
    joined = pl.scan_parquet(events).join(pl.scan_parquet(users), on="user")
    joined.sink_parquet(output, compression="snappy", maintain_order=False)


def asof(events: str, visits: str, output: str) -> None:
    earlier = pl.scan_parquet(visits).select("user", "time", paid="amount")
    left, right = pl.scan_parquet(events).sort("time"), earlier.sort("time", maintain_order=True)
    rows = left.join_asof(right, on="time", by="user", check_sortedness=False)
    rows.sink_parquet(output, compression="snappy", maintain_order=False)


def sort(path: str, output: str) -> None:
    _scan(path, {"line": pl.String}).sort("line").sink_csv(output, **TSV)


def distinct(path: str, output: str) -> None:
    _scan(path, {"line": pl.String}).unique().sink_csv(output, maintain_order=False, **TSV)


def run_query(name: str, folder: str, output: str) -> None:
    rows, order, limit = QUERIES[name](lambda table: pl.scan_parquet(f"{folder}/{table}.parquet"))
    if order:
        rows = rows.sort(list(order), descending=list(order.values()))
    if limit:
        rows = rows.limit(limit)
    rows.sink_parquet(output, compression="snappy", maintain_order=bool(order))
