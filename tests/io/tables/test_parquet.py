import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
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


def patched(path, old, new):
    data = Path(path).read_bytes()
    assert old in data
    Path(path).write_bytes(data.replace(old, new))


def test_decimal_statistics_count_only_from_writers_that_order_them_rightly():
    prices = pa.array([Decimal(5), Decimal(7)], pa.decimal128(9, 0))
    pq.write_table(pa.table({"price": prices}), "in.parquet", row_group_size=1)
    cheap = raymr.read_table("in.parquet").filter(pl.col("price") < 6)
    assert cheap.count() == 1
    assert cheap.stats.records_read == 1
    writer = pq.read_metadata("in.parquet").created_by.encode()
    patched("in.parquet", writer, b"parquet-mr version 1.9.0".ljust(len(writer)))
    assert cheap.count() == 1
    assert cheap.stats.records_read == 2


def test_nan_among_the_members_skips_no_row_group():
    pq.write_table(pa.table({"x": [3.0, float("nan"), 7.0]}), "in.parquet", row_group_size=2)
    found = raymr.read_table("in.parquet").filter(pl.col("x").is_in([float("nan"), -1.0]))
    assert found.count() == 1


@pytest.mark.parametrize(
    "marks", [{"org.apache.spark.version": "2.4.8"}, {"org.apache.spark.legacyDateTime": ""}]
)
@pytest.mark.parametrize("early", [dt.date(1582, 10, 1), [dt.datetime(1899, 1, 1)]])
def test_only_early_dates_in_sparks_old_calendar_are_refused(marks, early):
    pq.write_table(
        pa.table({"early": [early], "late": [dt.date(1600, 1, 1)]}, metadata=marks), "in"
    )
    assert raymr.read_table("in").select("late").collect() == [(dt.date(1600, 1, 1),)]
    with pytest.raises(raymr.InputError, match=r"'early' has .* old calendar"):
        raymr.read_table("in").collect()


def test_a_page_with_a_wrong_checksum_is_an_error():
    options = {"compression": None, "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table({"text": ["as written"]}), "in.parquet", **options)
    patched("in.parquet", b"as written", b"as altered")
    with pytest.raises(raymr.InputError, match=r"in\.parquet.*checksum"):
        raymr.read_table("in.parquet").collect()


def test_a_type_that_arrow_lacks_is_named():
    pl.DataFrame({"n": [1]}, {"n": pl.Int128}).write_parquet("in.parquet")
    with pytest.raises(raymr.InputError, match=r"in\.parquet .* more than 64 bits"):
        raymr.read_table("in.parquet").collect()


def test_a_named_range_index_is_a_column():
    index = pd.RangeIndex(2000, 2400, 2, name="year")
    pd.DataFrame({"v": range(200)}, index=index).to_parquet("t.parquet", row_group_size=30)
    with raymr.connect(split_size=100):
        table = raymr.read_table("t.parquet")
        assert table.filter(pl.col("v") >= 198).collect() == [(198, 2396), (199, 2398)]
        assert table.filter(pl.col("year") < 2003).select("year").collect() == [(2000,), (2002,)]
    pd.DataFrame({"v": [1]}).to_parquet("t.parquet")
    assert table.schema.names == ["v"]
