"""Records on their way to being a table."""

from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest

import raymr
from tests.frames import table

c = pl.col


def test_late_rows_widen_a_column_for_all(engine):
    items = [{"a": None}] * 50 + [{"a": 1}] * 50 + [{"b": "x", "a": 0.5}]
    shown = raymr.from_items(items).select(c("a").cast(pl.String), "b").collect()
    assert shown == [(None, None)] * 50 + [("1.0", None)] * 50 + [("0.5", "x")]


def test_tuples_of_two_shapes_make_no_table():
    mixed = raymr.from_items([(1, 2)]).union(raymr.from_items([(1, 2, 3)]))
    with pytest.raises(raymr.InputError, match="same columns"):
        mixed.select("key").collect()


def test_a_union_matches_columns_by_name_and_widens_their_types():
    first = table(a=pa.array([1], pa.int8()), b=["x"])
    both = first.union(table(c=[True], b=["y"], a=[0.5]))
    assert both.collect() == [(1.0, "x", None), (0.5, "y", True)]
    assert both.select("c").collect() == [(None,), (True,)]
    assert both.filter(c("c").is_null()).count() == 1


def test_a_union_waits_for_columns_that_only_a_run_can_tell():
    made = table(n=[1]).map_batches(lambda _: {"b": [20], "a": [10]})
    assert table(a=[1], b=[2]).union(made).collect() == [(1, 2), (10, 20)]


def test_a_union_names_a_column_whose_types_do_not_meet():
    with pytest.raises(raymr.InputError, match="'a' is int64 in some, and string in others"):
        table(a=[1]).union(table(a=["x"]))


def test_a_union_of_times_in_two_zones_and_of_wide_decimals():
    def one(zone, value, scale):
        time = pa.array([0], pa.timestamp("us", zone))
        return table(time=time, value=pa.array([Decimal(value)], pa.decimal128(38, scale)))

    both = one("Asia/Tokyo", "1.25", 2).union(one("Europe/Oslo", "0.001", 9))
    totals = both.agg(c("time").dt.hour().max(), c("value").sum())
    assert totals.collect() == [(0, Decimal("1.251"))]


def test_without_records_no_name_is_wrong():
    nothing, other = raymr.from_items([]).filter(c("any") > 0), table(k=[1])
    assert nothing.group_by("k").agg(c("v").sum()).sort("v").collect() == []
    assert nothing.agg(pl.len(), c("v").sum()).collect() == [(0, 0)]
    assert other.join(nothing, on="k").select("v").collect() == []
    assert other.join(nothing, on="k", how="anti").collect() == [(1,)]
