import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import raymr
from raymr.sweep import reference
from tests.matrices import SETTINGS, SIZES, VALUES, cells_of, matrices, rows_of, text_of


@settings(max_examples=120)
@given(st.data(), SIZES, SIZES, SIZES, VALUES, st.sampled_from([1, 10**12]), SETTINGS)
def test_products_are_exact_or_refused(save, data, m, n, k, values, spread, chosen):
    left, right = (data.draw(matrices(*shape, values, spread)) for shape in ((m, n), (n, k)))
    files = save(text_of(left), "a"), save(text_of(right), "b")
    result = raymr.matmul(*files, shape=(m * spread, n * spread, k * spread))
    wanted = reference.matmul(left, right)
    with raymr.connect(**chosen):
        if all(-(2**63) <= value < 2**63 for value in wanted.values()):
            assert result.collect() == rows_of(wanted)
            assert result.stats.retries == 0
        else:
            with pytest.raises(raymr.InputError, match=r"overflows.*dtype='float64'"):
                result.collect()


def test_the_whole_pipeline(engine):
    rng = np.random.default_rng(1)
    left, right = rng.integers(-9, 9, (8, 10)), rng.integers(-9, 9, (8, 6))
    with raymr.connect(memory="2KB"):
        result = raymr.matmul(
            left, sparse.csr_array(right), smooth=True, transpose="left", dense=True
        )
        rows = result.collect()
    stored = {cell: value for cell, value in cells_of(right).items() if value}
    wanted = reference.matmul(
        reference.smooth(cells_of(left.T), (10, 8)), reference.smooth(stored, (8, 6))
    )
    assert rows == [(i, j, wanted.get((i, j), 0)) for i in range(1, 11) for j in range(1, 7)]


def test_refusals():
    with pytest.raises(raymr.InputError, match=r"1 by 2 and the right 1 by 2.*shape="):
        raymr.matmul([[1, 2]], [[1, 2]]).count()
    huge = sparse.coo_array(([1], ([0], [0])), shape=(10**9, 10**9))
    with pytest.raises(raymr.InputError, match="too large for dense=True"):
        raymr.matmul(huge, huge, dense=True).count()
    with pytest.raises(raymr.InputError, match="do not fit the disk"):
        raymr.matmul(huge, huge).write("out.npy")
