import numpy as np
import pytest
from scipy import io, sparse

import raymr


@pytest.mark.parametrize("scale", [1, 0.1, 1 - 2j])
@pytest.mark.parametrize("name", ["a.mtx", "a.npy", "a.npz", "a.parquet", "tsv", "csv", "parquet"])
def test_results_read_back_with_their_shape(name, scale):
    array = np.array([[0, 3, 0], [-4, 0, 0], [0, 0, 0]]) * scale
    matrix = raymr.read_matrix(sparse.csc_array(array), index_base=0)
    matrix.write(name, format=None if "." in name else name)
    back = raymr.read_matrix(name).to_scipy()
    assert (back.shape, back.dtype) == (array.shape, array.dtype)
    assert (back.toarray() == array).all()
    if load := {"a.mtx": io.mmread, "a.npy": np.load, "a.npz": sparse.load_npz}.get(name):
        assert (sparse.coo_array(load(name)).toarray() == array).all()
