import numpy as np
import polars as pl
import pytest

import raymr
from raymr.dataset.arguments import are_plain_names, count_of, names_of, sort_key
from tests.frames import table


@pytest.mark.parametrize("name", ["a", "*", "**", "^a$", "^a", "a$", "^.*$", "a*"])
def test_a_name_is_plain_unless_polars_takes_it_for_a_pattern(name):
    assert are_plain_names(["b", name]) == pl.col(name).meta.is_column()


@pytest.mark.parametrize("columns", [[], None, 1, ["a", 1], [["a"]], {"a"}])
def test_what_names_no_columns_is_refused(columns):
    for check in (names_of, sort_key):
        with pytest.raises(raymr.InputError, match="Expected a column's name"):
            check(columns)


def test_reverse_is_for_all_columns_or_for_each():
    assert [column.descending for column in sort_key(["a", "b"], True).columns] == [True, True]
    assert [column.descending for column in sort_key(["a", "b"], [0, 1]).columns] == [False, True]


def test_a_count_is_any_kind_of_whole_number():
    assert repr([count_of(n=np.uint8(7)), count_of(n=0)]) == "[7, 0]"
    for value in (-1, 2.0, "3", None):
        with pytest.raises(raymr.InputError, match="seed must be a whole number"):
            count_of(seed=value)


def test_a_sort_takes_several_names():
    rows = table(a=[1, 1, 0], b=[1, 2, 3])
    assert rows.sort("a", "b").collect() == [(0, 3), (1, 1), (1, 2)]
    assert rows.sort("a", "b", reverse=[False, True]).collect() == [(0, 3), (1, 2), (1, 1)]
    assert rows.sort("a", True).collect() == [(1, 1), (1, 2), (0, 3)]


@pytest.mark.parametrize(
    "step",
    [
        lambda rows: rows.sort("a", reverse="b"),
        lambda rows: rows.sort(["a", "b"], reverse=["desc", "asc"]),
        lambda rows: rows.sort(len, "a"),
        lambda rows: rows.limit(True),
        lambda rows: rows.sample("0.5"),
        lambda rows: rows.reduce(print, "", key="a"),
        lambda rows: rows.write("out", overwrite="no"),
        lambda rows: raymr.read_lines("first.txt", "second.txt"),
        lambda rows: raymr.read_table("in.csv", header="infer"),
        lambda rows: raymr.triangles(rows, undirected="false"),
        lambda rows: raymr.connect(speculate="no"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_never_taken_as_true(step):
    with pytest.raises(raymr.InputError, match=" not "):
        step(table(a=[1], b=[2]))
