import numpy as np
import pytest
from scipy import io, sparse

import raymr


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize("wrap", [np.asarray, sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(symmetry, wrap):
    a = np.arange(16).reshape(4, 4) * (1.5 + 2j)
    a += {"general": 0, "symmetric": a.T, "skew-symmetric": -a.T, "hermitian": a.conj().T}[symmetry]
    io.mmwrite("a.mtx", wrap(a), symmetry=symmetry)
    with raymr.connect(split_size=16):
        assert (raymr.read_matrix("a.mtx").to_numpy() == a).all()
