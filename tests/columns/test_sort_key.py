import bisect

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.sort_key import SortColumn, by, descending, in_key_order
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


@given(st.lists(KEYS | st.just(""), min_size=1))
def test_key_order_is_a_mode_for_any_text(keys):
    ordered = by(in_key_order("key")).sort(Batch(key=pa.array(keys)))
    assert ordered.key.to_pylist() == sorted(keys, key=key_order)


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
