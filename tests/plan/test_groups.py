"""Steps on groups of rows, and the shuffles that they share."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

import raymr
from tests.frames import assert_same, random_frame, stage_names, table

c = pl.col
RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {"k": RNG.integers(400, size=4000), "j": RNG.integers(9, size=4000), "v": range(4000)}
)
FRAME = random_frame(1, 60, "bnk")


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("memory", ["1GB", "30KB"])
def test_partitioned_rows_are_not_shuffled_again(cached, memory):
    with raymr.connect(partitions=5, memory=memory):
        shares = raymr.from_arrow(ROWS).group_by("k").with_columns(n=pl.len()).rename({"k": "key"})
        shares = shares.cache() if cached else shares
        sums = shares.filter(c("j") > 0).group_by("key", "j").agg(c("n").median())
        wanted = ROWS.with_columns(n=pl.len().over("k")).rename({"k": "key"}).filter(c("j") > 0)
        assert_same(sums, wanted.group_by("key", "j").agg(c("n").median()))
    assert "group in place by key, j" in sums.explain()
    assert sum(stage.action.startswith("shuffle") for stage in sums.stats.stages) == 1


def test_a_changed_key_is_shuffled_again():
    with raymr.connect(partitions=5):
        halves = raymr.from_arrow(ROWS).distinct("k").with_columns(c("k") // 2).count_by("k")
        assert dict(halves) == Counter(k // 2 for k in set(ROWS["k"]))


@pytest.mark.parametrize("values", [["", None, "7", "007", "", "a"], [None, 0, -(2**63), 0, None]])
def test_counting_and_distinct_tell_null_from_empty_and_zero(values):
    data = table(v=values * 3)
    with raymr.connect(partitions=3):
        assert dict(data.count_by("v")) == Counter(values * 3)
        assert Counter(row.v for row in data.distinct()) == Counter(set(values))


def test_lines_stay_strings(save):
    lines = raymr.read_lines(save("b\n\n10\nb\n9\n"))
    assert lines.distinct().sort().collect() == ["", "10", "9", "b"]
    assert lines.filter(c("value") > "9").filter(str.isalpha).take(1) == ["b"]
    assert lines.count_by().top(1, key="count").collect() == [("b", 2)]


def test_one_keys_rows_may_exceed_memory_in_a_secondary_sort(engine):
    def in_order(key, rows):
        yield key, [row.v for row in rows]

    frame = ROWS.with_columns(k=pl.when(c("k") > 9).then(float("nan")).otherwise(c("k")))
    with raymr.connect(memory="100KB"):
        got = raymr.from_arrow(frame).reduce(in_order, key=["k"], sort_values="j")
        wanted = frame.sort("j", maintain_order=True).group_by("k").agg("v").rows()
        assert {str(key): rows for (key,), rows in got} == {str(key): rows for key, rows in wanted}
    assert got.stats.to_dict()["bytes_spilled"] > 0


@pytest.mark.parametrize("odd_keys", [[-1, 2**61 - 1, -(2**63), None], ["", "-1", None]])
@pytest.mark.parametrize("partitions", [3, 8])
def test_a_join_finds_the_keys_where_count_by_left_them(odd_keys, partitions):
    rows = table(k=[*odd_keys, *map(type(odd_keys[0]), range(30))])
    joined = rows.count_by("k").join(rows, on="k", how="outer").filter(c("k").is_not_null())
    with raymr.connect(partitions=partitions):
        assert joined.count() == rows.count() - 1
    assert "keep partitions" in stage_names(joined)


def nulls_first(value):
    return value is not None, value or 0


@pytest.mark.parametrize("keys", [["b"], []])
def test_ties_for_the_top_go_by_order_by_and_then_by_input_order(keys):
    rows = sorted(FRAME.rows(), key=lambda row: nulls_first(row[2]))
    rows.sort(key=lambda row: nulls_first(row[3]), reverse=True)
    groups = [[row for row in rows if row[1] is b] for b in (None, False, True)] if keys else [rows]
    top = raymr.from_arrow(FRAME).group_by(*keys, order_by="n").top(4, "k")
    assert sorted(top) == sorted(row for group in groups for row in group[:4])


def test_an_aggregation_sees_its_rows_in_the_order_asked_for():
    rows = sorted(FRAME.rows(), key=lambda row: nulls_first(row[2]))
    lists = raymr.from_arrow(FRAME).group_by("b", order_by="n").agg(pl.col("id"))
    assert dict(lists) == {b: [row[0] for row in rows if row[1] is b] for b in (None, False, True)}
