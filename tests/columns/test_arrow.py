import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns import arrow
from raymr.columns.batch import Batch


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64"])
def test_any_slice_converts_with_zero_for_a_null(dtype):
    values, missing = np.random.default_rng(0).integers(3, size=(2, 20))
    values, missing = values.astype(dtype), missing == 0
    whole = pa.array(values, mask=missing)
    for start in range(21):
        part = whole[start : start + 9]
        wanted = np.where(missing, values.dtype.type(0), values)[start : start + 9]
        np.testing.assert_array_equal(arrow.to_numpy(part), wanted, strict=True)
        assert arrow.nulls(part).tolist() == missing[start : start + 9].tolist()
        assert arrow.to_list(part) == part.to_pylist()
    assert arrow.from_numpy(values[::-3]) == pa.array(values[::-3])


def test_no_nested_value_is_wider_than_the_bound():
    rows = [{"words": ["a"]}] * 999 + [{"words": ["x" * 500] * 4}, {"words": None}, None]
    assert 2000 <= arrow.widest_value(pa.array(rows)) < 2100


@given(st.lists(st.text(max_size=40), min_size=2), st.data())
def test_taking_text(texts, data):
    rows = data.draw(st.lists(st.integers(0, len(texts) - 2)))
    for kind in (pa.string(), pa.large_string()):
        taken = Batch(s=pa.array(texts, kind)[1:]).take(np.array(rows, int)).s
        assert taken == pa.array([texts[row + 1] for row in rows], kind)
