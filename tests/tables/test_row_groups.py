import itertools

import polars as pl
import pyarrow as pa
import pytest

from raymr.columns.batch import Batch
from raymr.tables import row_groups
from raymr.tables.syntax import Term

c = pl.col
RANGES = list(itertools.combinations_with_replacement(range(6), 2))


def conditions(exprs):
    return row_groups.conditions(list(map(Term.of, exprs)))


def column(values):
    return Batch(a=pa.array(values, pa.int64()))


@pytest.mark.parametrize(
    "expr",
    [
        *(c("a") < 2, c("a") <= 2, c("a") > 2, c("a") >= 2, c("a") == 2),
        *(pl.lit(2) < c("a"), pl.lit(2) >= c("a"), c("a") > pl.lit(1) + 1, c("a") < 2.5),
        *(c("a").is_between(2, 3), c("a").is_in([3, 2]), (c("a") < 1) | (c("a") > 4)),
    ],
    ids=str,
)
def test_a_row_group_is_allowed_if_a_value_in_its_range_could_pass(expr):
    (condition,) = conditions([expr])
    passing = set(pl.DataFrame({"a": range(6)}).filter(expr)["a"])
    wanted = [not passing.isdisjoint(range(low, high + 1)) for low, high in RANGES]
    assert condition.allows(*map(column, zip(*RANGES, strict=True))) == wanted
    assert condition.allows(column([None]), column([None])) == [True]


@pytest.mark.parametrize(
    "expr",
    [
        *(c("a") != 2, ~(c("a") < 2), c("a") + 1 > 2, c("a") > c("b"), c("a").is_null()),
        *(c("a").is_in([None], nulls_equal=True), (c("a") < 1) | c("a").is_null()),
    ],
    ids=str,
)
def test_bounds_say_nothing_of_other_conditions(expr):
    assert [condition.is_comparison for condition in conditions([expr])] == [False]


def test_a_conjunction_is_taken_apart_without_what_calls_python():
    python = c("c").map_elements(bool, return_dtype=pl.Boolean)
    found = conditions([(c("a") > 1) & python & (c("b") < c("a"))])
    assert [condition.columns for condition in found] == [{"a"}, {"a", "b"}]


def test_a_null_fails_a_condition_and_one_that_cannot_be_computed_rules_nothing_out():
    fitting, unfitting = conditions([c("a") > 1, c("a").str.contains("x")])
    assert fitting.holds(column([1, 2, None])) == [False, True, False]
    assert unfitting.holds(column([1, 2])) == [True, True]
