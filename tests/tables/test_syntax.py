"""These fail if a Polars release serialises expressions differently."""

import inspect
import warnings
from contextlib import suppress
from operator import attrgetter

import msgpack
import polars as pl
import pytest

import raymr
from raymr.tables.syntax import Term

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
    term = Term.of(expr)
    assert term.name == name
    assert len(term.operands) == operands


def every_method():
    """Each method of an expression that takes nothing but other expressions."""
    spaces = ["", "arr", "bin", "cat", "dt", "list", "name", "str", "struct"]
    for holder in (attrgetter(space)(c("old")) if space else c("old") for space in spaces):
        for name in dir(holder):
            if not name.startswith("_") and name not in ("inspect", "deserialize"):
                with warnings.catch_warnings(action="ignore"), suppress(Exception):
                    parameters = inspect.signature(method := getattr(holder, name)).parameters
                    needed = [p for p in parameters.values() if p.default is p.empty]
                    expr = method(*(c("old") for p in needed if p.kind is not p.VAR_KEYWORD))
                    if isinstance(expr, pl.Expr):
                        yield expr


def test_every_operand_of_every_method_is_reached():
    old = c("old")
    others = [
        pl.when(old > 2**70).then(old).otherwise(old.cast(pl.Int8)).name.suffix("x"),
        old.max().over(old, order_by=old),
        old.first(ignore_nulls=True) + old.last(ignore_nulls=True),
        old.sum().rolling("old", period="2i"),
        old.map_elements(print),
    ]
    exprs = [*every_method(), *others]
    assert len(exprs) > 300
    for term in map(Term.of, exprs):
        mentions = msgpack.packb(term.tree).count(msgpack.packb({"Column": "old"}))
        assert sum(part.tree == {"Column": "old"} for part in term.walk()) == mentions, term.tree


def test_operands_are_replaced_but_not_what_is_inside_a_list():
    def swap(term):
        return Term.column("new") if term.name == "Column" else None

    term = Term.of((c("old").sum() / float("nan")).implode().list.eval(c("old")))
    assert term.substituted(swap).columns == ["new", "old"]


@pytest.mark.parametrize(
    "tree", [{"Unheard": {}}, {"Filter": {"input": "Len", "by": "Len", "unless": "Len"}}]
)
def test_an_unknown_node_or_field_is_an_error(tree):
    with pytest.raises(raymr.InputError, match="does not know the part"):
        list(Term(tree).walk())


def test_the_columns_that_a_term_names():
    assert Term.of(c("a") + c("b", "c")).columns == ["a", "b", "c"]
    assert Term.of(c("a").list.filter(pl.element() > c("b"))).columns == ["a", "b"]
    for expr in pl.all(), c("^a.*$"), pl.first(), pl.sum_horizontal(c(pl.Int64)):
        assert Term.of(expr).columns is None
