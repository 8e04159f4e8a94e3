import polars as pl
import pyarrow as pa
import pytest

import raymr
from tests.frames import table

c = pl.col


SUMS = {
    "combined": lambda t: t.group_by("k").agg(c("v").sum()),
    "in an expression": lambda t: t.agg(c("v").sum() + 0),
    "of whole groups": lambda t: t.group_by("k").agg(c("v").first().alias("f"), c("v").sum()),
    "in a window": lambda t: t.group_by("k").with_columns(c("v").sum()),
    "of a list": lambda t: t.group_by("k").agg("v").select(c("v").list.sum()),
}


@pytest.mark.parametrize("how", SUMS)
def test_a_sum_is_exact_or_stops_the_run(how):
    def total(values, kind):
        return SUMS[how](table(k=[1] * len(values), v=pa.array(values, kind))).take(1)[0][-1]

    assert total([2**31 - 1, 1], pa.int32()) == 2**31
    assert total([2**63 - 1, 5, -9], pa.int64()) == 2**63 - 5
    assert total([2**63, 5], pa.uint64()) == 2**63 + 5
    with pytest.raises(raymr.InputError, match="overflows 64 bits"):
        total([2**63 - 1, 1], pa.int64())


def test_counts_have_64_bits():
    counts = table(k=[1]).group_by("k").agg(a=pl.len() - 2, b=c("k").n_unique() - 2)
    assert counts.collect() == [(1, -1, -1)]


MOST = 2**31 - 1


@pytest.mark.parametrize(
    "total",
    [
        pl.sum_horizontal("n", "n"),
        c("l").list.sum(),
        c("l").list.to_array(2).arr.sum(),
        c("l").list.agg(pl.element().sum()),
        c("n").rolling_sum(2),
        c("n").cum_sum(),
        c("n").sum().rolling("i", period="2i"),
    ],
    ids=str,
)
def test_no_kind_of_sum_wraps(total):
    frame = (
        pl.DataFrame({"i": [1, 2], "n": [MOST] * 2})
        .cast(pl.Int32)
        .with_columns(l=pl.concat_list("n", "n"))
    )
    sums = raymr.from_arrow(frame).group_by(order_by="i").with_columns(total=total)
    assert sums.collect()[-1].total == 2 * MOST


@pytest.mark.parametrize(
    ("expr", "wanted"),
    [
        (c("n") * c("n"), MOST**2),
        (-c("n") - c("n"), -2 * MOST),
        (c("text").str.len_chars() - 5, -2),
        (c("n").pow(2), MOST**2),
        (c("n").product(), MOST**2),
        (c("n").cum_prod().last(), MOST**2),
        ((c("l") * c("n")).list.first(), MOST**2),
        (c("l").list.diff().list.last(), -2 * MOST),
        (c("l").explode().diff().last(), -2 * MOST),
        (c("n").sum() * c("n").max(), 2 * MOST**2),
        (pl.when(c("n") < 9).then(c("n") * 2**62).otherwise(0), 0),
        (c("hash") * 3 + c("text").str.len_chars() * 2, (3 * 2**63 + 6) % 2**64),
    ],
    ids=str,
)
def test_no_arithmetic_wraps_but_that_of_hashes(expr, wanted):
    columns = {"n": pl.Int32, "l": pl.List(pl.Int32), "text": pl.String, "hash": pl.UInt64}
    frame = pl.DataFrame([(MOST, [MOST, -MOST], "abc", 2**63)] * 2, columns, orient="row")
    assert raymr.from_arrow(frame).agg(expr.max()).collect() == [(wanted,)]


@pytest.mark.parametrize("expr", [c("n") ** 9, c("n").product(), c("n").sum() * c("n").max()])
def test_what_overflows_128_bits_or_only_at_the_end_stops_the_run(expr):
    with pytest.raises(raymr.InputError, match="overflows 64 bits"):
        table(n=[2**32] * 4).agg(expr.max()).collect()


def test_a_long_sum_of_columns():
    wide = table(**{f"c{n}": [n] for n in range(200)})
    assert wide.select(sum(map(c, wide.schema.names))).collect() == [(sum(range(200)),)]


def test_a_weighted_sum_of_integers_keeps_its_fraction():
    weighted = c("n").rolling_sum(2, weights=[0.5, 0.125]).max()
    assert table(k=[1, 1], n=[2, 4]).group_by("k").agg(weighted).collect() == [(1, 1.5)]
