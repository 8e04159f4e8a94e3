import bisect
import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.columns.sort_key import SortColumn, by
from raymr.columns.text_order import argsort_texts, search_texts
from raymr.columns.texts import Texts


@pytest.mark.parametrize("count", [0, 1, 2, 33, 2000])
def test_ties_keep_their_order_and_are_found_after_equal_bounds(count):
    draw, parts = random.Random(count), [b"", b"\0", b"\xff", b"seven..", b"eight..."]
    values = [b"".join(draw.choices(parts, k=4)) for _ in range(count)]
    texts, bounds = Texts.from_bytes(values), sorted(values[1::7])
    assert argsort_texts(texts).tolist() == sorted(range(count), key=values.__getitem__)
    found = search_texts(Texts.from_bytes(bounds), texts, after_equals=True)
    assert found.tolist() == [bisect.bisect_right(bounds, value) for value in values]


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
