import polars as pl
import pytest

import raymr
from tests.frames import random_frame

FRAME = random_frame(1, 60, "bnk")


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
