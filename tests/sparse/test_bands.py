import numpy as np
import pytest
from scipy import sparse

import raymr
from raymr.sparse import weights


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("stretch", [1, 10**6])
def test_a_sparse_product_needs_no_column_panels(engine, dtype, stretch):
    rng = np.random.default_rng(0)
    places, values = rng.integers(300, size=(2, 2, 900)), rng.integers(-300, 300, (2, 900))
    values[:, ::2] //= 100  # so that bands differ in how narrow their values are
    a, b = (sparse.coo_array((v.astype(dtype), p)) for v, p in zip(values, places, strict=True))
    wide = (
        sparse.coo_array((m.data, np.multiply(m.coords, stretch)), (300 * stretch,) * 2)
        for m in (a, b)
    )
    with raymr.connect(memory="8KB"):
        product = raymr.matmul(*wide, index_base=0)
        cells = product.collect()
    wanted = a.toarray() @ b.toarray()
    assert cells == [(i * stretch, j * stretch, wanted[i, j]) for i, j in np.argwhere(wanted)]
    tasks = {stage.action: stage.tasks for stage in product.stats.stages}
    assert tasks["build bands"] > 1
    assert "build panels" not in tasks


def test_a_row_that_meets_too_much_takes_column_panels():
    left = sparse.vstack([np.ones((1, 900), int), sparse.eye_array(900, dtype=int)])
    with raymr.connect(memory="8KB"):
        product = raymr.matmul(left, 2 * sparse.eye_array(900, dtype=int))
        assert (product.to_numpy() == 2 * left.toarray()).all()
    assert "build panels" in [stage.action for stage in product.stats.stages]


@pytest.mark.parametrize("row", range(3))
def test_a_cell_that_meets_a_hub_is_never_missed(monkeypatch, row):
    monkeypatch.setattr(weights, "MIN_SAMPLED_CELLS", 0)
    right = sparse.vstack([np.ones((1, 900), int), sparse.eye_array(900, dtype=int)])
    left = sparse.coo_array(([1] * 50, (range(50), np.roll(range(50), row))), (50, 901))
    with raymr.connect(memory="8KB"):
        product = raymr.matmul(left, right)
        assert product.count() == 949
    assert "build panels" in [stage.action for stage in product.stats.stages]


def test_a_nan_in_a_later_band_reaches_only_the_rows_that_meet_it():
    right = np.ones((3000, 2))
    right[-1, 0] = np.nan
    left = sparse.csr_array(([1.0] * 4, ([0, 0, 1, 1], [0, 2999, 1, 2])))
    with raymr.connect(memory="64KB"):
        np.testing.assert_equal(raymr.matmul(left, right).to_numpy(), left @ right)
