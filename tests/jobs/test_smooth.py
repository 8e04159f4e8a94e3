import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
from raymr.columns.batch import Batch
from raymr.jobs import smooth_kernel
from raymr.jobs.smooth_kernel import Stencil, sum_type
from raymr.sweep import reference
from tests.matrices import SETTINGS, SIZES, VALUES, cells_of, matrices, rows_of, text_of

ABSENT = st.sampled_from(["skip", "zero"])


@settings(max_examples=120)
@given(st.data(), SIZES, SIZES, VALUES, st.sampled_from([1, 2, 10**12]), ABSENT, SETTINGS)
def test_smoothing_stored_cells(save, data, height, width, values, spread, absent, chosen):
    cells, shape = (
        data.draw(matrices(height, width, values, spread)),
        (height * spread, width * spread),
    )
    with raymr.connect(**chosen):
        result = raymr.smooth(save(text_of(cells)), shape=shape, absent=absent, threshold=2.5)
        assert result.collect() == rows_of(reference.smooth(cells, shape, 2.5, absent))
    assert result.stats.retries == 0


@settings(max_examples=80)
@given(st.data(), SIZES, SIZES, VALUES, ABSENT, st.sampled_from("CF"), SETTINGS)
def test_smoothing_arrays(data, height, width, values, absent, order, chosen):
    row = st.lists(values, min_size=width, max_size=width)
    array = np.array(data.draw(st.lists(row, min_size=height, max_size=height)), order=order)
    np.save("in.npy", array)
    with raymr.connect(**chosen):
        result = raymr.smooth("in.npy", absent=absent)
        assert result.collect() == rows_of(
            reference.smooth(cells_of(array), array.shape, 3, absent)
        )
    assert result.stats.retries == 0


def test_complex_values_are_refused():
    with pytest.raises(raymr.InputError, match="complex"):
        raymr.smooth([[1j]]).count()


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
    assert above.records() + below.records() == whole
    assert whole != cells.records()
