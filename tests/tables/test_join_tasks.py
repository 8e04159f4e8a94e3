import numpy as np
import polars as pl
import pytest

import raymr
from raymr.tables import join_tasks
from tests.frames import assert_same, stage_names

HOWS = ["inner", "left", "right", "outer", "semi", "anti"]


def side(seed, rows, hot=0.0, nulls=0.05):
    rng = np.random.default_rng(seed)
    keys = pl.Series(np.where(rng.random(rows) < hot, 7, rng.integers(rows + 1, size=rows)))
    return pl.DataFrame(
        {"k": keys.scatter(np.flatnonzero(rng.random(rows) < nulls), None), "v": np.arange(rows)}
    )


def check(left, right, how):
    joined = raymr.from_arrow(left).join(raymr.from_arrow(right), on="k", how=how)
    options = {"how": "full", "coalesce": True} if how == "outer" else {"how": how}
    assert_same(joined, left.join(right, on="k", **options))
    return joined


@pytest.fixture
def no_broadcast(monkeypatch):
    monkeypatch.setattr(join_tasks, "CACHED_BYTES", 0)
    monkeypatch.setattr(join_tasks, "STREAMED_PER_HELD", 10**9)


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize(("left", "right"), [(0, 0), (0.5, 0), (0, 0.5), (0.4, 0.4)])
def test_hot_keys_in_little_memory(how, left, right):
    with raymr.connect(memory="12KB", partitions=3):
        check(side(1, 500, left), side(2, 400, right), how)


@pytest.mark.parametrize("how", HOWS)
@pytest.mark.parametrize(("left", "right"), [(0, 50), (50, 0), (0, 0)])
def test_empty_sides(how, left, right):
    check(side(1, left), side(2, right), how)


def test_nulls_on_both_sides_of_an_outer_join_are_no_hot_key():
    with raymr.connect(memory="40KB"):
        joined = check(side(1, 3000, nulls=0.9), side(2, 3000, nulls=0.9), "outer")
    assert joined.stats.stages[-1].tasks < 100


@pytest.mark.parametrize(("how", "shuffled"), [("inner", False), ("anti", False), ("right", True)])
def test_a_small_side_is_broadcast_unless_all_its_rows_are_kept(engine, how, shuffled):
    with raymr.connect(memory="1MB"):
        assert bool(check(side(1, 30_000), side(2, 20), how).stats.bytes_shuffled) == shuffled


def test_a_side_that_a_filter_makes_small_is_broadcast():
    large = raymr.from_arrow(side(1, 30_000))
    few = raymr.from_arrow(side(2, 20_000)).filter(pl.col("v") < 9)
    joined = large.join(few, on="k")
    with raymr.connect(memory="1MB"):
        joined.count()
    assert joined.stats.bytes_shuffled < 1000


def test_a_hot_key_is_spread_over_tasks(no_broadcast):
    with raymr.connect(memory="2MB", partitions=8):
        batches = check(side(1, 100_000, hot=0.5), side(2, 5000), "left")
    assert batches.stats.stages[-1].tasks > 8


def test_sides_that_are_partitioned_alike_stay_where_they_are(no_broadcast):
    left, right = side(1, 900, nulls=0), side(2, 900, nulls=0)
    with raymr.connect(partitions=5):
        a, b = (raymr.from_arrow(frame).distinct("k").cache() for frame in (left, right))
        a.count()
        b.count()
        wanted = left.unique("k", keep="first").join(right.unique("k", keep="first"), on="k")
        counts = a.join(b, on="k").count_by("k")
        assert_same(counts, wanted.group_by("k").len("count"))
        assert counts.stats.bytes_shuffled == 0
        half = a.join(raymr.from_arrow(right), on="k")
        assert_same(half, left.unique("k", keep="first").join(right, on="k"))
        assert stage_names(half).count("shuffle for join") == 1


@pytest.mark.parametrize("how", ["left", "semi", "anti"])
def test_a_small_side_whose_rows_are_all_judged_filters_the_large_one(how):
    with raymr.connect(memory="1MB"):
        joined = check(side(2, 20), side(1, 60_000), how)
    assert joined.stats.bytes_shuffled < 2000
