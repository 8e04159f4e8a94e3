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
