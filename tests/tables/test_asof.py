import datetime as dt

import numpy as np
import polars as pl
import pytest

import raymr
from raymr.tables.asof import AsOf
from tests.frames import assert_same, random_frame, table

c = pl.col
STRATEGIES = ["backward", "forward", "nearest"]


def expected(left, right, on, **options):
    left, right = (side.sort(on, maintain_order=True) for side in (left, right))
    return left.join_asof(right, on=on, check_sortedness=False, **options)


def check(left, right, on, **options):
    joined = raymr.from_arrow(left).join_asof(raymr.from_arrow(right), on=on, **options)
    assert_same(joined, expected(left, right, on, **options))
    return joined


def events(seed, rows, times=1000):
    """One user has half of them."""
    rng = np.random.default_rng(seed)
    users = np.where(rng.random(rows) < 0.5, 7, rng.integers(40, size=rows))
    return pl.DataFrame({"user": users, "time": rng.integers(times, size=rows), "id": range(rows)})


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    ("on", "by"), [("n", None), ("n", "s"), ("x", "b"), ("t", ["k", "x"]), ("d", "n")]
)
def test_nulls_and_ties_are_as_in_polars(strategy, on, by):
    left, right = random_frame(1, 300, "knxsbtd"), random_frame(2, 200, "knxsbtd")
    check(left, right, on, by=by, strategy=strategy)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("by", [None, "user"])
@pytest.mark.parametrize("times", [3, 5000])
def test_groups_and_ties_that_exceed_memory(strategy, by, times):
    with raymr.connect(memory="24KB"):
        check(events(1, 1500, times), events(2, 1200, times), "time", by=by, strategy=strategy)


@pytest.mark.parametrize("by", [None, "user"])
def test_no_task_gets_a_whole_large_group(monkeypatch, by):
    held, streamed = [], []
    join = AsOf.join

    def watched(self, left, right):
        streamed.append(left.nbytes)
        held.append(right.nbytes)
        return join(self, left, right)

    monkeypatch.setattr(AsOf, "join", watched)
    left = events(1, 9000).with_columns(time=pl.lit(5, pl.Int64))
    with raymr.connect(memory="64KB"):
        check(left, events(2, 9000, 10**6), "time", by=by)
    assert max(held) < 20_000
    assert max(streamed) < 20_000


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("tolerance", ["3s", dt.timedelta(seconds=1)])
def test_a_tolerance_in_time(strategy, tolerance):
    left, right = (events(n, 200).with_columns(pl.from_epoch("time")) for n in (1, 2))
    check(left, right, "time", strategy=strategy, tolerance=tolerance)


def test_keys_meet_in_a_common_type():
    levels = pl.Enum(["low", "high"])
    left = pl.DataFrame({"level": ["high", "low"] * 200, "time": range(400)})
    right = left[::3].with_row_index("id")
    narrow = raymr.from_arrow(right.cast({"level": levels, "time": pl.Int16}))
    with raymr.connect(memory="8KB"):
        joined = raymr.from_arrow(left).join_asof(narrow, on="time", by="level")
        assert_same(joined, expected(left, right, "time", by="level"))


@pytest.mark.parametrize(("left", "right"), [(0, 20), (20, 0), (0, 0)])
def test_empty_sides(left, right):
    check(events(1, left), events(2, right), "time", by="user")


def test_a_later_filter_does_not_change_the_partner():
    pl.DataFrame({"time": [1, 2], "price": [10, 20]}).write_parquet("p.parquet", row_group_size=1)
    joined = table(time=[1, 3]).join_asof(raymr.read_table("p.parquet"), on="time")
    assert joined.filter(c("price") < 15).collect() == [(1, 10)]


def test_a_sort_of_the_right_side_decides_its_ties():
    prices = table(time=[1, 1, 1], price=[2, 3, 1]).sort("price")
    joined = table(time=[5]).join_asof(prices, on="time")
    assert joined.agg(c("price").sum()).collect() == [(3,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "tiem"}, "Did you mean 'time'"),
        ({"on": ["user", "time"]}, "one column's name"),
        ({"on": "time", "by": "time"}, "Two columns"),
        ({"on": "time", "strategy": "closest"}, "backward, forward, nearest"),
        ({"on": "time", "tolerance": [1]}, "a number, a timedelta"),
        ({"on": "time", "tolerance": "5m"}, "is a duration, but 'time' is int64"),
        ({"on": "day", "tolerance": "soon"}, "as-of join"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(options, message):
    rows = raymr.from_arrow(events(1, 5).with_columns(day=c("time").cast(pl.Date)))
    with pytest.raises(raymr.InputError, match=message):
        rows.join_asof(rows, **options).explain()
