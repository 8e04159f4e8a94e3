"""Sorting, and the steps that use each row's position."""

import itertools

import polars as pl
import pytest

import raymr
from tests.frames import table

ROWS = [(n * 7 % 3, n * 5 % 4, n) for n in range(24)]
KEYS = [(["a"], False), (["a"], True), (["b"], False), (["a", "b"], False)]
c = pl.col


def test_a_second_sort_keeps_the_ties_of_the_first():
    data = table(**dict(zip("abn", zip(*ROWS, strict=True), strict=True)))
    for steps in itertools.product(KEYS, repeat=2):
        result, rows = data, list(ROWS)
        for names, reverse in steps:
            result, places = result.sort(names, reverse), list(map("ab".index, names))
            rows.sort(key=lambda row, places=places: [row[n] for n in places], reverse=reverse)
        assert result.take(20) == rows[:20]


def test_whole_rows_are_sorted_by_their_columns_and_so_may_hold_nulls():
    data = table(a=[1, None, 1], b=[2, 3, None])
    assert data.sort().collect() == [(None, 3), (1, None), (1, 2)]
    assert data.top(3).collect() == [(1, 2), (1, None), (None, 3)]


@pytest.mark.parametrize(
    ("names", "message"), [(["l"], "cannot hold 'l'"), (["z"], "no column 'z'")]
)
def test_folders_are_named_by_plain_columns(names, message):
    with pytest.raises(raymr.InputError, match=message):
        table(k=[1], l=[[1]]).write("out", partition_by=names)


def test_an_index_counts_the_rows_that_a_later_filter_drops(save):
    save("n\n1\n2\n", "t/part=a/in.csv"), save("n\n3\n", "t/part=b/in.csv")
    rows = raymr.read_table("t").with_index().filter(c("part") == "b")
    assert rows.select("index", "n").collect() == [(2, 3)]


def test_a_sort_before_an_index_stays_even_if_the_rows_are_only_counted():
    indexed = table(n=[2, 1, 0]).sort("n").with_index()
    assert indexed.filter(c("index") == c("n")).count() == 3


def test_a_second_index_is_refused():
    with pytest.raises(raymr.InputError, match="Two columns are named 'index'"):
        table(n=[1]).with_index().with_index()


def test_the_columns_that_are_read_do_not_change_the_draws():
    rows = table(a=range(50), b=range(50))
    for data in rows.sample(0.5), rows.shuffle():
        assert data.select("b").collect() == [(row.b,) for row in data]
