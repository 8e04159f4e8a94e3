import polars as pl
import pytest

import raymr
from tests.frames import assert_same, random_frame

c = pl.col
FRAME = random_frame(1, 300, "ns")
ROWS = raymr.from_arrow(FRAME)


@pytest.mark.parametrize(
    "step",
    [
        lambda t: t.group_by(c("n") % 3, "s").agg(pl.len()),
        lambda t: t.group_by(c("s"), odd=c("id") % 2, same="n").agg(pl.len()),
        lambda t: t.group_by(c("n") % 3).agg(largest=c("n").max()),
        lambda t: t.group_by(c("n") % 3).agg(pl.all().max()),
        lambda t: t.group_by(third=c("n") % 3).agg(pl.all().max()),
        lambda t: t.group_by(c("n") % 3).agg(c("n", "id").max().name.suffix("_max")),
    ],
)
def test_groups_are_named_and_see_the_columns_as_in_polars(step):
    assert_same(step(ROWS), step(FRAME))


def test_a_window_keeps_no_key():
    counts = pl.all().cum_count().name.suffix("_count")
    windows = ROWS.group_by(c("n") % 3, order_by=-c("id")).with_columns(counts)
    assert_same(windows, FRAME.with_columns(counts.over(c("n") % 3, order_by=-c("id"))))


def test_sorting():
    keys = c("s").str.len_bytes(), "n", -c("id")
    reverse = [True, False, False]
    assert_same(ROWS.sort(*keys, reverse=reverse), FRAME.sort(keys, descending=reverse), True)


def test_the_top_of_a_table_and_of_groups():
    ranked = FRAME.sort(-c("id"), descending=True)
    assert_same(ROWS.top(5, -c("id")), ranked.head(5), ordered=True)
    leaders = ranked.filter(pl.int_range(pl.len()).over(c("n") % 3) < 2)
    assert_same(ROWS.group_by(c("n") % 3).top(2, -c("id")), leaders)


def test_a_limit_still_joins_its_sort():
    first = ROWS.sort(c("n").abs()).limit(7)
    assert "keep the first 7" in first.explain()
    assert_same(first, FRAME.sort(c("n").abs(), maintain_order=True).head(7), ordered=True)


def test_lines_stay_lines(save):
    lines = raymr.read_lines(save("ccc\na\nbb\n"))
    assert lines.sort(c("value").str.len_chars()).collect() == ["a", "bb", "ccc"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda t: t.sort(c("n").rank()), "other rows"),
        (lambda t: t.group_by(pl.all()), "one by one"),
        (lambda t: t.sort("n", len), "name or a Polars expression"),
        (lambda t: t.group_by(c("n") % 2, c("n") % 3).agg(pl.len()), "Two columns are named 'n'"),
    ],
)
def test_mistakes(step, message):
    with pytest.raises(raymr.InputError, match=message):
        step(ROWS)
