import io

import numpy as np
import pytest
from scipy import sparse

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
    np.save(stream := io.BytesIO(), cells)
    with pytest.raises(raymr.InputError, match=message):
        raymr.read_matrix(save(stream.getvalue()[:cut], "a.npy")).to_numpy()
