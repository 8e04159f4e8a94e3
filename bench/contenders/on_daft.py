import os
from collections.abc import Iterator
from contextlib import contextmanager

os.environ.update(DO_NOT_TRACK="1", DAFT_PROGRESS_BAR="0")  # read when Daft is imported

import daft

from bench.contenders import DB_JOINS
from raymr.engine.ray import cluster


@contextmanager
def session() -> Iterator[None]:
    cluster.start_local(os.cpu_count())
    daft.set_runner_ray()
    try:
        yield
    finally:
        cluster.stop()


def group(events: str, output: str) -> None:
    amount = daft.col("amount")
    totals = (
        daft.read_parquet(events).groupby("user").agg(amount.sum(), amount.count("all").alias("n"))
    )
    totals.write_parquet(output)


def join(events: str, users: str, output: str) -> None:
    daft.read_parquet(events).join(daft.read_parquet(users), on="user").write_parquet(output)


def sort(path: str, output: str) -> None:
    _lines(path).sort("line").write_csv(output, header=False)


def distinct(path: str, output: str) -> None:
    _lines(path).distinct().write_csv(output, header=False)


def run_query(name: str, folder: str, output: str) -> None:
    if name in DB_JOINS:
        other, key, how = DB_JOINS[name]
        left, right = (daft.read_parquet(f"{folder}/{table}.parquet") for table in ("left", other))
        others = [f"{column}_right" for column in right.column_names if column not in (key, "v2")]
        rows = left.join(right, on=key, how=how, suffix="_right")
        rows = rows.select(*left.column_names, *others, "v2")
    else:
        rows = _db_group(name, daft.read_parquet(f"{folder}/facts.parquet"))
    rows.write_parquet(output)


def _db_group(name: str, facts: daft.DataFrame) -> daft.DataFrame:
    v1, v2, v3 = map(daft.col, ("v1", "v2", "v3"))
    if name == "db-group-8":
        place = daft.functions.row_number().over(
            daft.Window().partition_by("id6").order_by("v3", desc=True)
        )
        ranked = facts.select("id6", "v3").with_column("place", place)
        return ranked.where(daft.col("place") <= 2).select("id6", "v3")
    if name == "db-group-9":  # Daft has no correlation
        means = {"x": v1, "y": v2, "xx": v1 * v1, "yy": v2 * v2, "xy": v1 * v2}
        x, y, xx, yy, xy = map(daft.col, means)
        groups = facts.groupby("id2", "id4").agg(e.mean().alias(n) for n, e in means.items())
        return groups.select("id2", "id4", (xy - x * y).pow(2) / ((xx - x * x) * (yy - y * y)))
    keys, *aggregations = {
        "db-group-1": ["id1", v1.sum()],
        "db-group-2": ["id1 id2", v1.sum()],
        "db-group-3": ["id3", v1.sum(), v3.mean()],
        "db-group-4": ["id4", v1.mean(), v2.mean(), v3.mean()],
        "db-group-5": ["id6", v1.sum(), v2.sum(), v3.sum()],
        "db-group-6": ["id4 id5", v3.median().alias("median"), v3.stddev()],
        "db-group-7": ["id3", v1.max() - v2.min()],
        "db-group-10": ["id1 id2 id3 id4 id5 id6", v3.sum(), v3.count("all").alias("count")],
    }[name]
    return facts.groupby(*keys.split()).agg(*aggregations)


def _lines(path: str) -> daft.DataFrame:
    schema = {"line": daft.DataType.string()}
    return daft.read_csv(path, infer_schema=False, schema=schema, has_headers=False)
