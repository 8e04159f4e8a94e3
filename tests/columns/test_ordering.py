"""Sorting and searching agree with Polars, numpy and Python, for columns of any type."""

import bisect
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.lanes import value_lanes
from raymr.columns.radix import sort_integers
from raymr.columns.sort_key import SortColumn, by, descending, in_key_order
from raymr.columns.text_order import argsort_texts, search_texts
from raymr.columns.texts import Texts
from raymr.sweep.reference import key_order
from tests.columns.samples import ANY_KEYS, column
from tests.frames import POOLS, random_frame
from tests.support import KEYS

COLUMN = st.builds(SortColumn, st.sampled_from([*"knxsbtd", "id"]), st.booleans(), st.booleans())
ORDERS = st.lists(COLUMN, min_size=1, max_size=3, unique_by=lambda column: column.name)
KEY_ORDER = by(in_key_order("key"))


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
    ordered = by(*columns).sort(as_batch(frame))
    assert ordered.arrow("id").to_pylist() == by_polars(frame, columns)["id"].to_list()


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
    assert order.before(bounds[2:3], rows).arrow("id") == before.arrow("id")


@given(st.lists(KEYS | st.just(""), min_size=1))
def test_key_order_is_a_mode_for_any_text(keys):
    ordered = by(in_key_order("key")).sort(Batch(key=pa.array(keys)))
    assert ordered.arrow("key").to_pylist() == sorted(keys, key=key_order)


@given(ANY_KEYS)
def test_sorting_keys_is_stable_and_in_key_order(keys):
    wanted = sorted(range(len(keys)), key=lambda row: key_order(keys[row]))
    assert KEY_ORDER.argsort(Batch(key=column(keys))).tolist() == wanted


@given(ANY_KEYS, ANY_KEYS)
def test_searching_keys(bounds, keys):
    bounds.sort(key=key_order)
    wanted = [bisect.bisect_right(bounds, key_order(key), key=key_order) for key in keys]
    assert KEY_ORDER.search(Batch(key=column(bounds)), Batch(key=column(keys))).tolist() == wanted


@pytest.mark.parametrize("count", [50, 5000])
def test_integers_too_wide_for_one_word_sort_stably(count):
    rng = np.random.default_rng(count)
    a, b, c = rng.choice(rng.integers(-(2**40), 2**40, 6), (3, count))
    order = by("a", descending("b"), "c").argsort(Batch(a=a, b=b, c=c))
    assert order.tolist() == sorted(range(count), key=lambda row: (a[row], -b[row], c[row]))


def test_zeros_are_equal_and_so_are_nans_which_come_last():
    values = [-np.inf, -1, -5e-324, -0.0, 0.0, 5e-324, np.inf, np.nan, -np.nan]
    (lane,) = value_lanes(np.array(values), key_order=False, brief=False)
    assert np.unique(lane, return_inverse=True)[1].tolist() == [0, 1, 2, 3, 3, 4, 5, 6, 6]


def test_an_interval_is_no_key():
    with pytest.raises(raymr.InputError, match="cannot be a key"):
        value_lanes(pa.array([(1, 2, 3)], pa.month_day_nano_interval()), False, False)


@given(st.lists(st.lists(st.text("ab\0", max_size=2), max_size=3), min_size=1))
def test_lists_sort_by_their_items(lists):
    batch = Batch(v=pa.array(lists, pa.list_(pa.string())))
    assert by("v").sort(batch).arrow("v").to_pylist() == sorted(lists)


def test_maps_and_wide_decimals():
    maps = pa.array([[("b", 1)], [("a", 2)]], pa.map_(pa.string(), pa.int64()))
    for values in (maps, pa.array([2**130, -(2**130)], pa.decimal256(60, 0))):
        assert by("v").argsort(Batch(v=values)).tolist() == [1, 0]


@pytest.mark.parametrize("count", [0, 1, 2, 33, 2000])
def test_ties_keep_their_order_and_are_found_after_equal_bounds(count):
    draw = random.Random(count)
    parts = [b"", b"\0", b"\xff", b"seven..", b"eight..."]
    values = [b"".join(draw.choices(parts, k=4)) for _ in range(count)]
    texts = Texts.from_bytes(values)
    bounds = sorted(values[1::7])
    assert argsort_texts(texts).tolist() == sorted(range(count), key=values.__getitem__)
    found = search_texts(Texts.from_bytes(bounds), texts, after_equals=True)
    assert found.tolist() == [bisect.bisect_right(bounds, value) for value in values]


@given(
    st.lists(st.binary(max_size=3).map(lambda tail: b"\0\1" * 9 + tail) | st.binary(), min_size=1)
)
def test_bytes_with_long_common_starts(values):
    batch = Batch(v=pa.array(values, pa.binary()))
    assert by("v").sort(batch).arrow("v").to_pylist() == sorted(values)
    assert by(descending("v")).sort(batch).arrow("v").to_pylist() == sorted(values)[::-1]
    bounds = sorted(values)[::3]
    found = by("v").search(Batch(v=pa.array(bounds, pa.binary())), batch, after_equals=False)
    assert found.tolist() == [bisect.bisect_left(bounds, value) for value in values]


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("count", [0, 5, 5000, 300_000])
def test_integers_sort_as_numpy_sorts_them_whichever_bits_vary(dtype, count):
    rng = np.random.default_rng(count)
    limits = np.iinfo(dtype)
    for mask in [-1, 0, 1, limits.min, limits.max, *rng.integers(limits.min, limits.max, 4)]:
        numbers = rng.integers(limits.min, limits.max, count, dtype) & dtype(mask)
        assert np.array_equal(sort_integers(numbers.copy()), np.sort(numbers))


def test_low_bits_that_are_in_order_keep_it():
    numbers = np.random.default_rng(0).integers(-50, 50, 4096) << 12 | np.arange(4096)
    assert np.array_equal(sort_integers(numbers.copy(), sorted_bits=12), np.sort(numbers))
