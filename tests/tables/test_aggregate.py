"""Aggregations give Polars' answers, from partial results or from whole groups."""

import datetime as dt
import statistics

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.tables.combining import Combining, Partial
from tests.frames import assert_same, random_frame, table

c = pl.col
COMBINED = [
    pl.all().exclude("l", "t", "s", "k").sum(),
    (c("n").sum() / c("id").max()).round(2),
    c("n", "d").mean().name.suffix(" mean"),
    c("n").filter(c("x") > 0).count() + pl.len(),
    c("s", "t", "x", "d").min(),
    c("x").max(),
    pl.struct(c("n").min(), c("id").max()),
    pl.nth(2).max().alias("third"),
    c("b").len().alias("rows"),
    (c("t") - dt.datetime(2026, 1, 1)).sum(),
    c("n", "x", "k").std(),
    c("n").filter(c("id") < 4).var(ddof=2),
    pl.corr("n", "id") ** 2,
    pl.cov("n", "id"),
    (c("n") > 28).any(),
    (c("id") > 3).all(),
    (c("n") > 99).any(ignore_nulls=False),
    (c("n") < 99).all(ignore_nulls=False),
]
WHOLE = [
    c("n").median(),
    c("n").get(1),
    pl.int_range(pl.len()),
    c("id").first(),
    c("id"),
    c("t").mean(),
    (c("n") - c("n").mean()).sum(),
    c("x").nan_max(),
    pl.corr("n", "id", method="spearman"),
]
NUMBERS = st.none() | st.integers(-3, 3)
PARTS = st.lists(st.tuples(st.lists(st.tuples(NUMBERS, NUMBERS)), st.booleans()), min_size=1)
PARTIALS = (Partial("len"), *(Partial(name, "v") for name in ("count", "sum", "min", "max")))


@pytest.mark.parametrize("expr", COMBINED + WHOLE, ids=str)
def test_an_aggregation_is_as_in_polars(expr):
    frame = random_frame(0, 300)
    result = raymr.from_arrow(frame).group_by("b").agg(expr)
    with raymr.connect(partitions=3):
        assert_same(result, frame.group_by("b").agg(expr))
    assert ("combined first" in result.explain()) == any(expr is combined for combined in COMBINED)


def test_moments_of_tiny_groups_are_as_in_polars():
    frame = random_frame(1, 200).with_columns(c("id") // 2 % 70)
    exprs = c("n").std(), c("x").var(ddof=0), pl.corr("n", "x").alias("r"), pl.cov("k", "n")
    assert_same(raymr.from_arrow(frame).group_by("id").agg(exprs), frame.group_by("id").agg(exprs))


def test_a_variance_far_from_zero_loses_no_digits():
    values = 1e12 + np.random.default_rng(0).random(50_000)
    with raymr.connect(workers=3):
        ((found,),) = table(v=values).agg(c("v").var()).collect()
    assert found == pytest.approx(statistics.variance(values.tolist()), rel=1e-12)


def test_a_hot_key_is_not_shuffled():
    result = table(k=np.zeros(10**6, int), v=np.ones(10**6)).group_by("k").agg(c("v").mean())
    assert result.collect() == [(0, 1.0)]
    assert result.stats.bytes_shuffled < 1000


def test_keys_that_do_not_combine_in_one_task_do_in_the_reducer():
    keys = np.append(np.arange(1_300_000), np.zeros(10**5, int))
    sums = table(k=keys).group_by("k").agg(n=pl.len()).filter(c("n") > 1)
    assert sums.collect() == [(0, 10**5 + 1)]


@pytest.mark.parametrize("extra", [[], [c("v").first().alias("first")]])
def test_float_sums_are_the_same_in_every_run(engine, extra):
    rng = np.random.default_rng(0)
    data = table(k=rng.integers(20_000, size=200_000), v=rng.random(200_000))
    sums = data.group_by("k").agg(c("v").sum(), *extra)
    assert sums.to_arrow() == sums.to_arrow()


def batch(rows):
    keys, values = (pa.array([row[n] for row in rows], pa.int64()) for n in (0, 1))
    return Batch(k=keys, v=values)


def totals(rows):
    values = [value for _, value in rows if value is not None]
    return len(rows), len(values), sum(values), min(values, default=None), max(values, default=None)


@given(PARTS, st.sampled_from([("k",), ()]))
def test_any_mix_of_rows_and_partial_results_gives_the_same_totals(parts, keys):
    combining = Combining(keys, PARTIALS)
    rows = [row for part, _ in parts for row in part]
    batches = [combining.combine([batch(part)]) if early else batch(part) for part, early in parts]
    got = combining.combine(batches).records()
    if keys:
        wanted = {key: totals([row for row in rows if row[0] == key]) for key, _ in rows}
        assert len(got) == len(wanted)
        assert {row[0]: row[1:] for row in got} == wanted
    else:
        assert got == [totals(rows)]


@pytest.mark.parametrize("kind", [pl.Int8, pl.UInt64, pl.Float64, pl.Date, pl.Duration, pl.Binary])
def test_extremes_pass_over_nulls_and_nan(kind):
    values = pl.Series([None, 5, 3, None, None, 9, 0, 1])
    values = (values.cast(pl.String) if kind == pl.Binary else values).cast(kind)
    if kind == pl.Float64:
        values = values.scatter([1, 5], float("nan"))
    frame = pl.DataFrame({"k": [1, 1, 1, 2, 2, 3, 4, 4], "v": values})
    extremes = {"least": pl.col("v").min(), "most": pl.col("v").max()}
    found = raymr.from_arrow(frame).group_by("k").agg(**extremes)
    assert_same(found, frame.group_by("k").agg(**extremes))


def test_a_correlation_far_from_zero_loses_no_digits():
    rng = np.random.default_rng(0)
    near, other = rng.integers(2**20, size=(2, 5000)) / 2**20
    frame = pl.DataFrame({"x": near + 1e9, "y": other})
    ((found,),) = raymr.from_arrow(frame).agg(pl.corr("x", "y"))
    assert found == pytest.approx(np.corrcoef(near, other)[0, 1], rel=1e-11)
