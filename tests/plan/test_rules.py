"""Each rule alone."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import raymr
from raymr.plan import rules
from raymr.plan.explain import explain
from raymr.plan.facts import OrderNeed
from raymr.plan.query import look_up_plan
from raymr.plan.rows import Count

c = pl.col


@pytest.fixture
def events():
    pq.write_table(pa.table({"a": [1, 2], "b": [3, 4], "s": ["x", "y"]}), "t.parquet")
    return raymr.read_table("t.parquet")


def after(rule, node, need=OrderNeed.ALL):
    return explain(rule(look_up_plan(getattr(node, "node", node)), need))


def test_equal_steps_on_one_input_are_shared(events):
    twice = events.filter(c("a") > 1).union(events.filter(c("a") > 1))
    assert after(rules.share_equal_nodes, twice).count("filter") == 1
    different = events.filter(c("a") > 1).union(events.filter(c("a") > 2))
    assert after(rules.share_equal_nodes, different).count("filter") == 2


def test_a_limit_joins_its_sort_unless_another_step_reads_that(events):
    ordered = events.sort("a")
    assert "keep the first 3 by a\nread" in after(rules.limit_sorts, ordered.limit(5).limit(3))
    assert "keep the first" not in after(rules.limit_sorts, ordered.limit(3).union(ordered))


@pytest.mark.parametrize(
    ("steps", "sorts"),
    [
        (lambda t: Count((t.sort("a").filter(c("b") > 0).node,)), 0),
        (lambda t: t.sort("a").group_by("s").agg(pl.len()), 0),
        (lambda t: t.sort(["a", "b"]).rename({"a": "z"}).sort("z"), 1),
        (lambda t: t.sort("a").group_by("s").agg(c("b").first()), 1),
        (lambda t: Count((t.sort("a").limit(1).node,)), 1),
        (lambda t: Count((t.sort("a").map(lambda row: [row]).node,)), 1),
        (lambda t: t.sort("a").with_columns(a=-c("a")).sort("a"), 2),
        (lambda t: t.sort("a").sort("b"), 2),
    ],
)
def test_only_needless_sorts_are_dropped(events, steps, sorts):
    assert after(rules.drop_sorts, steps(events)).count("sort by") == sorts


@pytest.mark.parametrize(
    ("need", "order"), [(OrderNeed.ASKED, "any order"), (OrderNeed.ALL, "key order")]
)
def test_a_built_in_job_sorts_only_for_a_listing(need, order):
    assert order in after(rules.drop_sorts, raymr.grandparents([(1, 2)]).drop("grandchild"), need)


def test_a_built_in_job_counts_by_itself():
    counted = after(rules.count_without_rows, Count((raymr.triangles([(1, 2)]).node,)))
    assert counted.splitlines()[0].endswith("only counted")


@pytest.mark.parametrize(
    ("steps", "pushed"),
    [
        (lambda t: t.with_columns(z=1).sort("b").filter((c("a") > 1) & (c("z") > 0)), True),
        (lambda t: t.join(raymr.from_arrow({"b": [3]}), on="b").filter(c("a") > 1), True),
        (lambda t: t.with_columns(a=c("a") + 1).filter(c("a") > 1), False),
        (lambda t: t.rename({"a": "b", "b": "a"}).filter(c("a") > 1), False),
        (lambda t: t.limit(1).filter(c("a") > 1), False),
        (lambda t: t.distinct("s").filter(c("a") > 1), False),
        (lambda t: t.filter(c("a") > 1).union(t), False),
    ],
)
def test_a_filter_reaches_the_scan_only_where_that_changes_no_row(events, steps, pushed):
    assert ("only row groups" in after(rules.push_filters, steps(events))) == pushed


@pytest.mark.parametrize(
    ("steps", "read"),
    [
        (lambda t: t.with_columns(z=c("a") + 1, y=c("s") + "!").select("z"), "a"),
        (lambda t: t.group_by("s").agg(c("a").sum(), c("b").sum()).drop("a"), "b, s"),
        (lambda t: t.select(c("a", "b") + 1), "a, b"),
        (lambda t: t.select(pl.nth(1)), "a, b, s"),
        (lambda t: t.join(t, on="a").select("b_right"), "a, b"),
        (lambda t: Count((t.filter(c("s") == "x").node,)), "s"),
    ],
)
def test_only_needed_columns_are_read(events, steps, read):
    assert (
        f"t.parquet: {read}\n" in after(rules.prune_columns, steps(events)).split("\n", 1)[1] + "\n"
    )
