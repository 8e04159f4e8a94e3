import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import raymr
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
