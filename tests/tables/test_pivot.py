import polars as pl
import pytest

import raymr
from tests.frames import assert_same, random_frame, stage_names, table

FRAME = random_frame(1, 400)
FUNCTIONS = ["min", "max", "first", "last", "sum", "mean", "median", "len"]


def check(frame, on, **options):
    expected = frame.pivot(on, sort_columns=True, **options)
    assert_same(raymr.from_arrow(frame).pivot(on, **options), expected)


@pytest.mark.parametrize("function", [*FUNCTIONS, pl.element().sum() + 1, pl.element().sort()])
def test_each_function_and_its_missing_cells(function):
    check(FRAME, "s", index=["k", "b"], values="n", aggregate_function=function)


@pytest.mark.parametrize("on", ["n", "b", "t", "d", ["k", "b"], ["t", "n"]])
def test_columns_are_named_and_sorted_as_in_polars(on):
    frame = FRAME if isinstance(on, str) else FRAME.drop_nulls(on)
    check(frame, on, index="k", values=["id", "n"], aggregate_function="max")


@pytest.mark.parametrize("options", [{"index": "id"}, {"values": "l"}])
def test_what_is_left_out_is_all_the_other_columns(options):
    check(FRAME["id", "b", "s", "l"], "b", **options)


def test_without_an_index_there_is_one_row():
    check(FRAME, "s", index=[], values="n", aggregate_function="sum")


def test_without_rows_there_are_no_new_columns():
    check(FRAME[:0], "s", index="k", values="n")


def test_in_little_memory():
    with raymr.connect(memory="24KB"):
        check(FRAME, "n", index="id", values="s")


def test_later_steps_see_the_new_columns():
    wide = table(k=[1, 1, 2], on=["a", "b", "a"], v=[1, 2, 3]).pivot("on", index="k")
    assert wide.filter(pl.col("b").is_null()).select("k", "a").collect() == [(2, 3)]


@pytest.mark.parametrize("function", [None, "sum"])
def test_too_many_columns_stop_the_first_stage(function):
    wide = table(k=range(200_000), v=range(200_000)).pivot(
        "k", values="v", aggregate_function=function
    )
    with pytest.raises(raymr.InputError, match="more than 10,000 columns"):
        wide.collect()
    assert stage_names(wide)[:-1] == ["load"]


def test_the_limit_counts_the_columns_of_all_tasks_and_values():
    first, second = (table(k=range(n, n + 2501), a=[1] * 2501, b=[2] * 2501) for n in (0, 2500))
    assert first.pivot("k", index=[]).to_arrow().num_columns == 5002
    with pytest.raises(raymr.InputError, match="more than 10,000 columns"):
        first.union(second).pivot("k", index=[]).collect()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "index=, values= or both"),
        ({"index": "key"}, "no column 'key'"),
        ({"index": ["k", "v"]}, "no column is left"),
        ({"index": "k", "aggregate_function": "count"}, "one of min, max"),
        ({"index": "k", "aggregate_function": pl.col("v").sum()}, "expression of pl.element"),
        ({"index": "k"}, "several rows have {'k': 1, 'on': 'a'}"),
    ],
)
def test_mistakes(options, message):
    rows = table(k=[1, 1, 2], on=["a", "a", "b"], v=[1, 2, 3])
    with pytest.raises(raymr.InputError, match=message):
        rows.pivot("on", **options).collect()


def test_a_new_column_cannot_replace_the_index():
    with pytest.raises(raymr.InputError, match="Two columns are named 'k'"):
        table(k=[1], on=["k"], v=[1]).pivot("on", index="k").collect()


def test_after_an_as_of_join_and_a_cross_join(engine):
    left, right = random_frame(1, 600, "nb"), random_frame(2, 600, "b")
    options = {"on": "id", "by": "b", "strategy": "nearest"}
    cells = {"index": "n", "values": "row", "aggregate_function": "sum"}
    right = right.with_columns(row=pl.int_range(600))
    factors = pl.DataFrame({"factor": range(12)})
    near = left.sort("id").join_asof(right.sort("id"), check_sortedness=False, **options)
    expected = near.join(factors, how="cross").pivot("factor", sort_columns=True, **cells)
    left, right, factors = map(raymr.from_arrow, (left, right, factors))
    wide = left.join_asof(right, **options).join(factors, "cross").pivot("factor", **cells)
    with raymr.connect(memory="48KB"):
        assert_same(wide, expected)


def test_a_repeated_cell_is_found_after_a_missing_one():
    rows = table(k=[1, 2, 2, 2], on=["a", "a", "b", "b"], v=["w" * 200] * 4)
    with raymr.connect(memory="8KB"), pytest.raises(raymr.InputError, match="several rows"):
        rows.pivot("on", index="k").collect()
