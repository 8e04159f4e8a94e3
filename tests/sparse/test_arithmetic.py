import numpy as np
import pytest
from scipy import sparse

import raymr
from raymr.sparse import arithmetic


@pytest.mark.parametrize("memory", ["60KB", "1GB"])
@pytest.mark.parametrize(
    ("density", "scale", "way"),
    [
        (0.3, 1, "_by_scipy"),
        (0.3, 0.5j, "_by_scipy"),
        (0.3, 2**28, "products"),  # scipy could wrap
        (0.02, 1, "products"),
    ],
)
def test_scipy_serves_where_it_is_faster_and_exact(monkeypatch, memory, density, scale, way):
    for other in {"_by_scipy", "_by_numpy", "products"} - {way}:
        monkeypatch.delattr(arithmetic, other)
    rng = np.random.default_rng(0)
    left, right = rng.integers(-3, 4, (2, 150, 150)) * (rng.random((2, 150, 150)) < density) * scale
    with raymr.connect(memory=memory):
        product = raymr.matmul(sparse.csr_array(left), sparse.csr_array(right)).to_scipy()
    assert (product.toarray() == left @ right).all()
    assert product.data.all()


def test_huge_terms_may_cancel_but_never_wrap():
    big = 2**62
    assert raymr.matmul([[big, big, 1]], [[big], [-big], [5]]).collect() == [(1, 1, 5)]
    with pytest.raises(raymr.InputError, match="overflows"):
        raymr.matmul([[-(2**63)] * 4], [[-(2**63)]] * 4).collect()  # 2**128
    assert raymr.matmul([[big]], [[big]], dtype="float64").collect() == [(1, 1, 2.0**124)]


@pytest.mark.parametrize(("scale", "dense"), [(1, True), (2**25, False), (0.5, True), (1j, True)])
def test_full_blocks_go_dense_where_that_is_exact(monkeypatch, scale, dense):
    left, right = np.random.default_rng(0).integers(-9, 9, (2, 30, 30)) * scale
    for way in ["products", "_by_scipy"] if dense else ["_by_numpy"]:
        monkeypatch.delattr(arithmetic, way)
    with raymr.connect(memory="20KB"):
        assert (raymr.matmul(left, right).to_numpy() == left @ right).all()
