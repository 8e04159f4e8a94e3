import bisect

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.sort_key import SortColumn, by, in_key_order
from raymr.sweep.reference import key_order
from tests.frames import POOLS, random_frame
from tests.support import KEYS

COLUMN = st.builds(SortColumn, st.sampled_from([*"knxsbtd", "id"]), st.booleans(), st.booleans())
ORDERS = st.lists(COLUMN, min_size=1, max_size=3, unique_by=lambda column: column.name)


def as_batch(frame):
    return next(Batch.from_arrow(frame.to_arrow()))


def by_polars(frame, columns):
    return frame.sort(
        [column.name for column in columns],
        descending=[column.descending for column in columns],
        nulls_last=[column.nulls_last for column in columns],
        maintain_order=True,
    )


@settings(max_examples=150)
@given(st.integers(0, 999), ORDERS, st.booleans())
def test_sorting_is_stable_and_as_in_polars(seed, columns, with_nulls):
    frame = random_frame(seed, 300, POOLS).drop_nulls([] if with_nulls else None)
    assert (
        by(*columns).sort(as_batch(frame)).id.to_pylist()
        == by_polars(frame, columns)["id"].to_list()
    )


@settings(max_examples=100)
@given(st.integers(0, 999), ORDERS, st.booleans())
def test_searching_agrees_with_sorting(seed, columns, with_nulls):
    order = by(*columns)
    rows = as_batch(random_frame(seed, 60).drop_nulls([] if with_nulls else None))
    bounds = order.sort(as_batch(random_frame(seed + 1, 5)))
    for after_equals, first in ((True, 0), (False, len(rows))):
        both = Batch.concat([bounds, rows] if after_equals else [rows, bounds])
        ranked = order.argsort(both)
        is_bound = (ranked >= first) & (ranked < first + len(bounds))
        wanted = np.cumsum(is_bound)[~is_bound][np.argsort(ranked[~is_bound])]
        assert order.search(bounds, rows, after_equals).tolist() == wanted.tolist()
    before = rows.take(np.flatnonzero(order.search(bounds[2:3], rows) == 0))
    assert order.before(bounds[2:3], rows).id == before.id


@given(
    st.lists(st.binary(max_size=3).map(lambda tail: b"\0\1" * 9 + tail) | st.binary(), min_size=1)
)
def test_bytes_with_long_common_starts(values):
    batch = Batch(v=pa.array(values, pa.binary()))
    assert by("v").sort(batch).v.to_pylist() == sorted(values)
    assert by(SortColumn("v", descending=True)).sort(batch).v.to_pylist() == sorted(values)[::-1]
    bounds = sorted(values)[::3]
    found = by("v").search(Batch(v=pa.array(bounds, pa.binary())), batch, after_equals=False)
    assert found.tolist() == [bisect.bisect_left(bounds, value) for value in values]


@given(st.lists(KEYS | st.just(""), min_size=1))
def test_key_order_is_a_mode_for_any_text(keys):
    ordered = by(in_key_order("key")).sort(Batch(key=pa.array(keys)))
    assert ordered.key.to_pylist() == sorted(keys, key=key_order)


@given(st.lists(st.lists(st.text("ab\0", max_size=2), max_size=3), min_size=1))
def test_lists_sort_by_their_items(lists):
    batch = Batch(v=pa.array(lists, pa.list_(pa.string())))
    assert by("v").sort(batch).v.to_pylist() == sorted(lists)


def test_maps_and_wide_decimals():
    maps = pa.array([[("b", 1)], [("a", 2)]], pa.map_(pa.string(), pa.int64()))
    for column in (maps, pa.array([2**130, -(2**130)], pa.decimal256(60, 0))):
        assert by("v").argsort(Batch(v=column)).tolist() == [1, 0]
