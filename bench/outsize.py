"""Jobs on one outsize group and on outsize records. Their answers are known beforehand."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import parquet

import raymr

RECORD_BYTES = 50 * 10**6
ROW_GROUP = 10**6
# A prime, so its multiples leave each remainder once, in a scattered order.
STRIDE = 2**31 - 1

# What it is, its rows, and the rows that it has to give.
Case = tuple[str, raymr.Dataset, list[object]]


def one_group(folder: Path, rows: int) -> Iterator[Case]:
    """Its values are the numbers below `rows`."""
    path = folder / "group.parquet"
    schema = pa.schema({"key": pa.int64(), "value": pa.int64()})
    with parquet.ParquetWriter(path, schema) as writer:
        for start in range(0, rows, ROW_GROUP):
            values = np.arange(start, min(start + ROW_GROUP, rows)) * STRIDE % rows
            writer.write_table(pa.table([np.zeros_like(values), values], schema=schema))
    group, value = raymr.read_table(path).group_by("key"), pl.col("value")
    yield f"median of {rows:,} rows", group.agg(value.median()), [(0, (rows - 1) / 2)]
    yield f"distinct count of {rows:,} rows", group.agg(value.n_unique()), [(0, rows)]


def large_records(count: int) -> Iterator[Case]:
    """Two keys share them."""
    pairs = raymr.from_items(range(2 * count)).apply(
        lambda n: (n % 2, bytes([n % 256]) * RECORD_BYTES)
    )
    what = f"of {2 * count} records of 50 MB"
    keys = pairs.sort(lambda pair: pair[0]).apply(lambda pair: pair[0])
    yield f"sort {what}", keys, [0] * count + [1] * count
    sizes = pairs.reduce(lambda _, values: [sum(map(len, values))])
    yield f"reduce {what}", sizes, [count * RECORD_BYTES] * 2
