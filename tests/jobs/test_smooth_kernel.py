import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from raymr.columns.batch import Batch
from raymr.jobs import smooth_kernel
from raymr.jobs.smooth_kernel import Stencil, sum_type


@pytest.mark.parametrize("bits", [12, 28, 60, 63])
@pytest.mark.parametrize("sign", [1, -1])
def test_eight_values_add_up_exactly_at_the_edge_of_each_type(bits, sign):
    for value in (sign * (2**bits - 1), sign * min(2**bits, 2**63 - 1)):
        values = np.full(8, value)
        assert values.sum(dtype=sum_type(values)) == 8 * value


@given(st.integers(0, 1000), st.booleans(), st.integers(1, 8))
def test_floats_depend_neither_on_the_tiling_nor_on_the_way(monkeypatch, seed, zero, cut):
    rng = np.random.default_rng(seed)
    row, col = np.nonzero(rng.random((9, 9)) < 0.6)
    cells = Batch(row=row, col=col, value=rng.normal(size=len(row)))
    stencil = Stencil((9, 9), 0, zero)
    whole = stencil.stored(cells, range(9), range(9)).records()
    monkeypatch.setattr(smooth_kernel, "DENSE_ENOUGH", 0)
    above = stencil.stored(cells[row <= cut], range(cut), range(9))
    below = stencil.stored(cells[row >= cut - 1], range(cut, 9), range(9))
    assert above.records() + below.records() == whole != cells.records()
