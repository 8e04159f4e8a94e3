"""Steps that rename, explode and compute columns."""

import itertools

import polars as pl
import pyarrow as pa
import pytest

import raymr
from tests.frames import assert_same, table

FRAME = pl.DataFrame({"a": [1, 2], "b": ["x", "y"], "c": [0.5, None]})
c = pl.col
NUMBERS = pl.DataFrame({"k": [1, 2, 1, 2, 1], "a": [5, 4, 3, 2, 1], "b": [10, 20, 30, 40, 50]})


def test_names_may_be_swapped_whichever_columns_are_then_read():
    for names, wanted in itertools.product(itertools.permutations("abc"), (["a"], ["c", "b"])):
        mapping = dict(zip("abc", names, strict=True))
        renamed = raymr.from_arrow(FRAME).rename(mapping).select(wanted)
        assert_same(renamed, FRAME.rename(mapping).select(wanted), ordered=True)


def test_a_list_that_is_exploded_and_then_dropped_still_repeats_its_row():
    exploded = table(items=[[1, 2], [], [3]], n=[7, 8, 9]).explode("items")
    assert exploded.schema == pa.schema({"items": pa.int64(), "n": pa.int64()})
    assert exploded.drop("items").collect() == [(7,), (7,), (9,)]


@pytest.mark.parametrize("wanted", ["k", "a", "b", "sum"])
def test_each_expression_sees_the_old_columns_whichever_is_then_read(wanted):
    exprs = {"a": c("b"), "b": c("a"), "sum": c("a") + c("b")}
    swapped = raymr.from_arrow(NUMBERS).with_columns(**exprs)
    assert_same(swapped.select(wanted), NUMBERS.with_columns(**exprs).select(wanted), ordered=True)


def test_a_window_that_replaces_its_key_leaves_no_groups_in_place():
    with raymr.connect(partitions=5):
        ones = table(k=range(20)).group_by("k").with_columns(k=pl.len())
        assert ones.count_by("k").collect() == [(1, 20)]


def test_an_aggregation_has_its_rows_even_if_none_of_its_values_is_read():
    data = raymr.from_arrow(NUMBERS)
    assert data.agg(c("a").sum(), c("b").max()).count() == 1
    assert sorted(data.group_by("k").agg(c("a").median()).select("k")) == [(1,), (2,)]


def test_an_aggregation_of_no_records_may_be_of_text():
    assert raymr.from_items([]).agg(c("s").str.len_chars().sum()).collect() == [(0,)]
