"""Aggregates that need a group's values in order, of groups that exceed the memory."""

import polars as pl
import pytest

import raymr
from raymr.tables.aggregate import Aggregation
from tests.frames import assert_same, random_frame

c = pl.col
METHODS = "nearest", "lower", "higher", "midpoint", "linear", "equiprobable"
# Two groups are huge, one of them null's, and there are many small ones.
FRAME = random_frame(0, 9001).with_columns(
    key=pl.when(c("id") % 10 == 0).then(c("id") % 97).when(c("id") % 3 > 0).then(-1),
    nothing=pl.lit(None, pl.Int64),
)
STREAMED = [
    [c("id", "n", "x", "t", "nothing").median()],
    [c("id", "s", "x", "l", "d", "nothing").n_unique(), pl.len()],
    [c("id").quantile(0.37, method).alias(method) for method in METHODS],
    [c("id").quantile(share).alias(f"at {share}") for share in (0, 0.5, 1)],
    [c("id").top_k(3).sort(), c("n").bottom_k(2).sum(), c("s").top_k(2)],
    [(c("id") * 2).filter(c("n") > 3).median() / c("n").mean() + c("k").drop_nulls().n_unique()],
]


@pytest.fixture
def rows_held(monkeypatch):
    """The number of rows in each frame that Polars aggregates whole."""
    counts = []
    in_memory = Aggregation._in_memory

    def counting(self, chunks):
        chunks = list(chunks)
        counts.append(sum(map(len, chunks)))
        return in_memory(self, chunks)

    monkeypatch.setattr(Aggregation, "_in_memory", counting)
    with raymr.connect(memory="150KB"):
        yield counts


@pytest.mark.parametrize("exprs", STREAMED, ids=lambda exprs: str(exprs[0]))
def test_a_huge_group_is_never_held(exprs, rows_held):
    data = raymr.from_arrow(FRAME)
    assert_same(data.group_by("key").agg(exprs), FRAME.group_by("key").agg(exprs))
    assert sum(rows_held) == 901


def test_a_whole_table_is_never_held(rows_held):
    exprs = c("id").median(), c("s").n_unique(), c("n").std()
    assert_same(raymr.from_arrow(FRAME).agg(exprs), FRAME.select(exprs))
    assert rows_held == []


def test_other_expressions_get_the_whole_group(rows_held):
    exprs = c("id").median(), (c("n") - c("n").median()).abs().sum()
    assert_same(
        raymr.from_arrow(FRAME).group_by("key").agg(exprs), FRAME.group_by("key").agg(exprs)
    )
    assert sum(rows_held) == len(FRAME)
