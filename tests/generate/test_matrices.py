import numpy as np
import pytest
import scipy.io


@pytest.mark.parametrize("dtype", ["int64", "float64"])
@pytest.mark.parametrize(("dense", "per_row"), [(False, 8), (True, 30)])
def test_matrix_formats_agree(generate, dtype, dense, per_row):
    options = {"rows": 200, "cols": 30, "dense": dense, "dtype": dtype}
    array = np.load(generate("matrix", "a.npy", **options))
    assert (array.shape, array.dtype) == ((200, 30), dtype)
    assert (np.count_nonzero(array, axis=1) == per_row).all()
    assert (scipy.io.mmread(generate("matrix", "a.mtx", **options)).toarray() == array).all()
    lines = generate("matrix", **options).read_text().splitlines()
    cells = {place: float(value) for place, value in (line.split("\t") for line in lines)}
    assert cells == {f"{i + 1},{j + 1}": array[i, j] for i, j in np.argwhere(array)}
