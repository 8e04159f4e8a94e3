from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from tests.matrices import HUGE, SMALL, rows_of


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 2), SMALL | HUGE), min_size=1))
def test_repeated_cells_add_up_exactly_or_are_refused(save, cells):
    sums = defaultdict(int)
    for row, col, value in cells:
        sums[row, col] += value
    name = save("".join(f"{row},{col}\t{value}\n" for row, col, value in cells))
    matrix = raymr.read_matrix(name, sum_duplicates=True)
    with raymr.connect(split_size=40):
        if all(-(2**63) <= value < 2**63 for value in sums.values()):
            assert matrix.collect() == rows_of(sums)
        else:
            with pytest.raises(raymr.InputError, match="overflows"):
                matrix.collect()


@pytest.mark.parametrize("value", [0.5, 2.0**63, np.inf, np.nan, 1j])
def test_a_type_that_would_change_a_value_is_refused(value):
    with pytest.raises(raymr.InputError, match="is no int64"):
        raymr.read_matrix(np.array([[1, value]]), dtype="int64").collect()
