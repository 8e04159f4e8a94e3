import datetime as dt

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from tests.frames import assert_same

c = pl.col
DAY = dt.date(2026, 1, 1)
SORTED = pl.DataFrame(
    {
        "n": range(100),
        "s": [f"{n:03}" for n in range(100)],
        "day": [DAY + dt.timedelta(n) for n in range(100)],
        "x": [float("nan"), *map(float, range(1, 100))],
        "gaps": [None] * 50 + list(range(50)),
    }
)


@pytest.mark.parametrize(
    ("condition", "read"),
    [
        (c("n") < 10, 10),
        (pl.lit(89) < c("n"), 10),
        ((c("s") == "042") | (c("n") >= 95), 20),
        (c("day").is_between(DAY, DAY + dt.timedelta(14)) & (c("n") % 2 == 0), 20),
        (c("n").is_in([21, 33]), 20),
        (c("x") < 15, 20),
        (c("x") > 95, 100),
        (c("gaps") > 45, 60),
        (c("n") != 5, 100),
        (c("n") > c("gaps"), 100),
        (c("n") > 999, 0),
    ],
    ids=str,
)
def test_row_groups_that_a_filter_rules_out_are_not_read(condition, read):
    pq.write_table(SORTED.to_arrow(), "t.parquet", row_group_size=10)
    assert_same(rows := raymr.read_table("t.parquet").filter(condition), SORTED.filter(condition))
    assert rows.stats.records_read == read


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
    ids=["dictionary", "plain", "delta"],
)
@pytest.mark.parametrize("nested", [False, True])
def test_long_texts_come_in_batches_that_fit_memory(options, nested):
    texts = ["x" * 30_000] * 1500
    pq.write_table(
        pa.table({"text": [[text] for text in texts] if nested else texts}), "t", **options
    )
    before = pa.default_memory_pool().bytes_allocated()

    def held(table):
        return {
            "rows": [len(table)],
            "bytes": [pa.default_memory_pool().bytes_allocated() - before],
        }

    with raymr.connect(memory="8MB"):
        rows, sizes = np.array(raymr.read_table("t").map_batches(held).collect()).T
    assert rows.sum() == 1500
    assert sizes.max() < (40 if options.get("use_dictionary") is False else 12) * 2**20


def test_a_column_with_a_dot_is_no_part_of_another():
    pq.write_table(pa.table({"a": [{"b": 1}], "a.b": [2]}), "t.parquet")
    assert raymr.read_table("t.parquet").select("a.b").collect() == [(2,)]


def test_nanoseconds_rule_out_no_row_group_wrongly():
    pq.write_table(pa.table({"t": pa.array([1500, 2500], pa.time64("ns"))}), "t.parquet")
    assert raymr.read_table("t.parquet").filter(c("t") > dt.time(0, 0, 0, 2)).count() == 1


def test_the_year_9999_as_spark_writes_it():
    table, old = pa.table({"until": [dt.datetime(9999, 12, 31)]}), {"store_schema": False}
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, **old)
    assert raymr.read_table("t.parquet").collect() == [(dt.datetime(9999, 12, 31),)]
