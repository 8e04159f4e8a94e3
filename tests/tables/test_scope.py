"""Selectors, and expressions inside lists and structs, mean what they do in Polars."""

import polars as pl
import polars.selectors as cs
import pytest

import raymr
from tests.frames import assert_same

c, element, field = pl.col, pl.element, pl.field
FRAME = pl.DataFrame(
    {
        "k": [1, 1, 2],
        "a": [1, 20, 300],
        "x": [0.5, 1.5, 4.0],
        "items": [[1, 5], [30, 2], []],
        "point": [{"u": 1, "v": 2.5}, {"u": 3, "v": 0.5}, None],
    }
)


def in_single_rows():
    first, *others = map(raymr.from_arrow, FRAME.iter_slices(1))
    return first.union(others[0]).union(others[1])


@pytest.mark.parametrize(
    "expr",
    [
        cs.numeric() / pl.sum_horizontal(cs.numeric()),
        pl.sum_horizontal(cs.numeric().as_expr() * 2),
        pl.struct(c("a", "x") + 1),
        c("a", "x") * c("k", "a"),
        (c("a", "k") + 1).name.suffix(" more"),
        pl.concat_list(cs.integer()).list.sum(),
        pl.coalesce(cs.string(), "a"),
        c("point").struct.unnest() * 2,
        c("point").struct.with_fields(w=field("u") * c("a")),
        c("point").struct.with_fields(field(["u", "v"]) + 1),
        c("items").list.eval(element() - c("a")),
        c("items").list.agg((element() * c("a")).sum()),
        c("items").list.filter(element() > c("a")),
        pl.concat_list(c("items").list.eval(pl.concat_list(element()).list.eval(element() * 2))),
        c("a").is_in(c("items")),
    ],
    ids=str,
)
def test_a_row_wise_expression(expr):
    assert_same(in_single_rows().select(expr), FRAME.select(expr), ordered=True)


@pytest.mark.parametrize(
    "expr",
    [
        cs.numeric().sum() / pl.sum_horizontal(cs.numeric()).sum(),
        c("k", "a").sum().name.prefix("total "),
        c("a", "x").sort_by("x", "a").first(),
        c("a").sum().implode().list.eval(element() + 1),
    ],
    ids=str,
)
def test_an_aggregation(expr):
    assert_same(in_single_rows().group_by("k").agg(expr), FRAME.group_by("k").agg(expr))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "expr",
    [
        c("k").is_in(c("a")),
        c("k").is_in(c("a").implode()),
        pl.fold(pl.lit(0.0), lambda total, values: total + values / values.sum(), ["a", "x"]),
        pl.reduce(lambda left, right: left - right.mean(), ["x", "a"]),
    ],
    ids=["is_in", "imploded", "fold", "reduce"],
)
def test_what_looks_at_other_rows_is_refused_but_runs_as_a_window(expr):
    with pytest.raises(raymr.InputError, match="other rows"):
        in_single_rows().with_columns(y=expr)
    assert_same(in_single_rows().group_by().with_columns(y=expr), FRAME.with_columns(y=expr))


@pytest.mark.parametrize("use", [pl.Expr.hash, pl.Expr.to_physical, lambda e: e.cat.physical()])
def test_the_codes_of_a_categorical_are_refused(use):
    with pytest.raises(raymr.InputError, match="differ from actor to actor"):
        in_single_rows().select(use(c("a").cast(pl.String).cast(pl.Categorical)))


def test_a_column_without_a_name_is_no_element():
    frame = pl.DataFrame({"": [1, 2], "a": [3, 4]})
    assert_same(raymr.from_arrow(frame).select(pl.all() * 2), frame.select(pl.all() * 2))
    assert raymr.from_arrow(frame).agg(c("").sum()).collect() == [(3,)]
