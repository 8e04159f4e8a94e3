"""Expressions run as in Polars, and their failures become raymr's messages."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import raymr
from raymr.tables.frames import empty_frame, explain_failures, schema_of, to_batch, to_frame
from tests.frames import random_frame, table

c = pl.col


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda t: t.select("amuont"), "no column 'amuont'.*Did you mean 'amount'"),
        (lambda t: t.filter(c("NAME") == "a"), "Did you mean 'name'"),
        (lambda t: t.sort("z"), "no column 'z'"),
        (lambda t: t.group_by("name").agg(c("z").sum()), "no column 'z'"),
        (lambda t: t.reduce(print, key="name", sort_values="z"), "no column 'z'"),
        (lambda t: t.with_columns(c("amount").mean()), "other rows.*group_by"),
        (lambda t: t.filter(c("amount").rank() < 2), "other rows.*group_by"),
        (lambda t: t.select(c("amount").drop_nulls()), "other rows"),
        (lambda t: t.with_columns(n=pl.Series([1, 2])), "other rows"),
        (lambda t: t.select(pl.len()), "reads no column"),
        (lambda t: t.with_columns(c("name").str.to_date()), "format="),
        (lambda t: t.with_columns(c("amount").str.len_chars()), "Cannot compute with_columns"),
        (lambda t: t.filter(c("name") > 3), "Cannot compute filter"),
        (lambda t: t.filter(c("amount")), "takes a condition"),
        (lambda t: t.select(lambda row: row), "goes to map"),
        (lambda t: t.agg(c("amount")), "gives several"),
        (lambda t: t.rename({"amount": "name"}), "Two columns are named 'name'"),
        (lambda t: t.drop("name", "amount"), "at least one column"),
        (lambda t: t.explode("name"), "column of lists"),
        (lambda t: t.distinct(c("name")), "make it a column first"),
        (lambda t: t.sort(["name"], reverse=[True, False]), "2 entries"),
        (lambda t: t.join(t, left_on="name", right_on="amount"), "text.*integer"),
        (lambda t: t.join(t, left_on="name"), "both left_on= and right_on="),
        (lambda t: t.join(t, "name"), "on="),
    ],
)
def test_a_mistake_is_named_before_anything_runs(save, step, message):
    with pytest.raises(raymr.InputError, match=message):
        step(raymr.read_table(save("name,amount\na,1\n"))).explain()


def test_a_value_that_fails_gives_a_message_without_a_traceback(engine):
    with pytest.raises(raymr.InputError, match=r'Cannot compute select.*"x"') as caught:
        table(s=["1", "x"]).select(c("s").cast(pl.Int64)).collect()
    assert "Traceback" not in str(caught.value)


def test_a_python_function_in_an_expression(engine):
    inverse = c("n").map_elements(lambda n: 1 / n, return_dtype=pl.Float64)
    assert table(n=[2]).select(inverse).collect() == [(0.5,)]
    with pytest.raises(raymr.UserCodeError, match="ZeroDivisionError"):
        table(n=[0]).select(inverse).collect()


def test_arguments_are_as_in_polars():
    data = table(a=[1, 2], b=[3, 4], s=["x", "y"])
    assert data.filter(c("a") > 0, s="y").select(["b", "^a$"], one=1).collect() == [(4, 2, 1)]
    assert data.drop(pl.selectors.numeric()).with_columns(t="s").take(1) == [("x", "x")]


@pytest.mark.parametrize(
    "expr",
    [
        c("a").is_in(pl.Series([1]).implode()),
        c("a").cast(pl.dtype_of("x")),
        c("a") > pl.lit(pl.Series([0, 1])).max(),
    ],
    ids=["is_in", "dtype_of", "a constant"],
)
def test_less_common_row_wise_expressions(expr):
    frame = pl.DataFrame({"a": [1, 2], "x": [0.5, 1.5]})
    assert raymr.from_arrow(frame).select(expr).collect() == frame.select(expr).rows()


def test_steps_that_differ_in_the_sign_of_zero_are_not_shared():
    one = table(k=[1])
    assert (
        str(one.with_columns(x=0.0).union(one.with_columns(x=-0.0)).collect())
        == "[(1, 0.0), (1, -0.0)]"
    )


def test_a_frame_of_several_chunks_comes_back_with_its_values_and_types():
    frame = pl.concat([random_frame(0, 30)[3:], random_frame(1, 30)], rechunk=False)
    assert_frame_equal(to_frame(to_batch(frame)), frame)
    assert_frame_equal(
        empty_frame(schema_of(frame.schema), ["l", "d"]), frame.select("l", "d").clear()
    )


@pytest.mark.parametrize("kind", [pl.Int128, pl.Object])
def test_a_type_that_arrow_lacks_is_refused(kind):
    with pytest.raises(raymr.InputError, match=r"'a' would be .* Cast it"):
        schema_of(pl.Schema({"a": kind}))


def test_a_failure_of_polars_is_cut_to_its_first_paragraph():
    with pytest.raises(raymr.InputError) as caught, explain_failures("the step"):
        raise pl.exceptions.ComputeError("the cause\n\nthe whole plan")
    assert str(caught.value) == "Cannot compute the step: the cause"


def test_raymrs_own_errors_pass_unchanged():
    error = raymr.InputError("as it was")
    with pytest.raises(raymr.InputError) as caught, explain_failures("the step"):
        raise error
    assert caught.value is error
