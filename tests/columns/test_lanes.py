import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.columns.lanes import value_lanes
from raymr.columns.sort_key import by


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
    assert by("v").sort(batch).v.to_pylist() == sorted(lists)


def test_maps_and_wide_decimals():
    maps = pa.array([[("b", 1)], [("a", 2)]], pa.map_(pa.string(), pa.int64()))
    for values in (maps, pa.array([2**130, -(2**130)], pa.decimal256(60, 0))):
        assert by("v").argsort(Batch(v=values)).tolist() == [1, 0]
