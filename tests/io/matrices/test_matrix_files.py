from io import BytesIO

import numpy as np
import pytest
from scipy import io, sparse

import raymr


def test_stored_zeros_stay_stored():
    matrix = sparse.coo_array(([0, 2], ([0, 1], [0, 1])))
    assert raymr.read_matrix(matrix).to_scipy().nnz == 2


@pytest.mark.parametrize("dtype", ["?", "u1", ">i4", "f2", ">f8", "c8"])
@pytest.mark.parametrize("order", "CF")
def test_an_npy_file_of_any_type_and_order(dtype, order):
    cells = np.arange(15).reshape(5, 3).astype(dtype, order)
    np.save("a.npy", cells)
    with raymr.connect(split_size=16):
        assert raymr.read_matrix("a.npy").to_numpy().tolist() == cells.tolist()


@pytest.mark.parametrize(
    ("cells", "cut", "message"),
    [
        ([1, 2], None, "two dimensions"),
        ([["a"]], None, "holds numbers"),
        ([[2**63]], None, "overflows"),
        ([[1, 2]], -1, "cut short"),
        ([[1, 2]], 20, "no uncompressed"),
    ],
)
def test_npy_files_that_hold_no_matrix(save, cells, cut, message):
    stream = BytesIO()
    np.save(stream, cells)
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_matrix(save(stream.getvalue()[:cut], "a.npy")).to_numpy()


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize("wrap", [np.asarray, sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(symmetry, wrap):
    a = np.arange(16).reshape(4, 4) * (1.5 + 2j)
    a += {"general": 0, "symmetric": a.T, "skew-symmetric": -a.T, "hermitian": a.conj().T}[symmetry]
    io.mmwrite("a.mtx", wrap(a), symmetry=symmetry)
    with raymr.connect(split_size=16):
        assert (raymr.read_matrix("a.mtx").to_numpy() == a).all()


@pytest.mark.parametrize("scale", [1, 0.1, 1 - 2j])
@pytest.mark.parametrize("name", ["a.mtx", "a.npy", "a.npz", "a.parquet", "tsv", "csv", "parquet"])
def test_results_read_back_with_their_shape(name, scale):
    array = np.array([[0, 3, 0], [-4, 0, 0], [0, 0, 0]]) * scale
    matrix = raymr.read_matrix(sparse.csc_array(array), index_base=0)
    matrix.write(name, format=None if "." in name else name)
    back = raymr.read_matrix(name).to_scipy()
    assert back.shape == array.shape
    assert back.dtype == array.dtype
    assert (back.toarray() == array).all()
    if load := {"a.mtx": io.mmread, "a.npy": np.load, "a.npz": sparse.load_npz}.get(name):
        assert (sparse.coo_array(load(name)).toarray() == array).all()
