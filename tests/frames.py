"""Seeded tables with awkward values, and comparing a dataset with a Polars frame."""

import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
from polars.testing import assert_frame_equal

import raymr

NAN, INF = float("nan"), float("inf")
NOON = dt.datetime(2026, 1, 1, 12)
POOLS = {
    "k": (pl.Int64, [None, -1, -2, 0, 1, 2, 3, 2**40, 2**62]),
    "n": (pl.Int32, [None, *range(-5, 30)]),
    "x": (pl.Float64, [None, NAN, INF, -INF, -0.0, 0.0, 0.5, -1.5, 2.0, 1e12]),
    "s": (pl.String, [None, "", "7", "007", "10", "a", "a\0", "a\1b", "é", "a much longer text"]),
    "b": (pl.Boolean, [None, False, True]),
    "t": (pl.Datetime("us"), [None, NOON, dt.datetime(1960, 1, 1), dt.datetime(2026, 1, 2)]),
    "d": (pl.Decimal(10, 2), [None, Decimal("1.50"), Decimal("-1.50"), Decimal(2)]),
    "l": (pl.List(pl.Int64), [None, [], [1], [1, 2], [2], [None, 1]]),
}


def random_frame(seed, rows, names=POOLS):
    """Its column `id` is different in every row."""
    rng = np.random.default_rng(seed)
    columns = [pl.Series("id", rng.permutation(rows), pl.Int64)]
    for name in names:
        kind, pool = POOLS[name]
        columns.append(pl.Series(name, [pool[n] for n in rng.integers(len(pool), size=rows)], kind))
    return pl.DataFrame(columns)


def table(**columns):
    return raymr.from_arrow(pa.table(columns))


def assert_same(dataset, frame, ordered=False):
    got = dataset.to_polars()
    assert got.columns == frame.columns
    if not ordered:
        got, frame = (side.sort(side.columns) for side in (got, frame))
    assert_frame_equal(got, frame, check_dtypes=False)


def stage_names(dataset):
    return [stage.action for stage in dataset.stats.stages]
