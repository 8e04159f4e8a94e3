"""Records on their way to being a table."""

import polars as pl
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


def test_tables_that_differ_are_still_sorted_as_tuples():
    assert table(a=[2]).union(table(b=[1])).sort().collect() == [(1,), (2,)]


def test_without_records_no_name_is_wrong():
    nothing, other = raymr.from_items([]).filter(c("any") > 0), table(k=[1])
    assert nothing.group_by("k").agg(c("v").sum()).sort("v").collect() == []
    assert nothing.agg(pl.len(), c("v").sum()).collect() == [(0, 0)]
    assert other.join(nothing, on="k").select("v").collect() == []
    assert other.join(nothing, on="k", how="anti").collect() == [(1,)]
