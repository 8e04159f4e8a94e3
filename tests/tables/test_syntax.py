"""These fail if a Polars release serialises expressions differently."""

import polars as pl
import pytest

from raymr.tables.syntax import call_of, columns_named, substituted

c = pl.col


@pytest.mark.parametrize(
    ("expr", "name", "operands"),
    [
        (pl.len(), "Len", 0),
        (c("Len").sum(), "Sum", 1),
        (pl.len().sum(), "Sum", 1),
        (c("a").count(), "Count", 1),
        (c("a").mean(), "Mean", 1),
        (c("a").min(), "Min", 1),
        (c("a").n_unique(), "NUnique", 1),
        (c("a").null_count(), "NullCount", 1),
        (c("a").cum_sum(), "CumSum", 1),
        (c("a").cum_count(), "CumCount", 1),
        (c("a").list.sum(), "ListExpr.Sum", 1),
        (pl.sum_horizontal("a", "b"), "SumHorizontal", 2),
        (c("a").filter(c("b")), "Filter", 2),
        (c("a").is_between(1, 2), "Boolean.IsBetween", 3),
        (c("a") > 1, "Gt", 2),
        (c("a").alias("Len"), "Alias", 1),
    ],
)
def test_the_outermost_call(expr, name, operands):
    call = call_of(expr)
    assert (call.name, len(call.operands)) == (name, operands)


@pytest.mark.parametrize(
    "build",
    [
        lambda a: (a.sum() / float("nan")).alias("x"),
        lambda a: pl.when(a > 2**70).then(a).otherwise(a.cast(pl.Int8)).name.suffix("x"),
        lambda a: a.sort_by(a).gather(a).slice(a, a).sort().first().name.keep(),
        lambda a: a.quantile(0.5) + a.std() + a.median() + a.implode().list.len(),
        lambda a: a.max().over(a),
    ],
)
def test_every_part_is_reached(build):
    def swap(expr, call):
        return c("new") if call.name == "Column" else None

    assert substituted(build(c("old")), swap).meta.eq(build(c("new")))


def test_columns_named():
    assert columns_named(c("a") + c("b", "c")) == ["a", "b", "c"]
    for expr in (
        pl.all(),
        c("^a.*$"),
        pl.first(),
        pl.sum_horizontal(c(pl.Int64)),
        pl.struct(pl.all()),
    ):
        assert columns_named(expr) is None
