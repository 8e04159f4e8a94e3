import polars as pl
import pytest

import raymr
from tests.frames import table

c = pl.col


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
    for data in (rows := table(a=range(50), b=range(50))).sample(0.5), rows.shuffle():
        assert data.select("b").collect() == [(row.b,) for row in data]
